package kubernetes

import (
	corev1 "k8s.io/api/core/v1"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

// remarks is what the rules on volumes and fields may have against an object. Most objects have none, and are dropped.
type remarks struct {
	*audit.Object
	volumes      []volumeUse
	ambiguousIPs []audit.Problem
	deprecated   []deprecation
}

func (r remarks) orNil() *remarks {
	if r.volumes == nil && r.ambiguousIPs == nil && r.deprecated == nil {
		return nil
	}
	return new(r)
}

// remarkInputs are several kinds that one rule judges alike.
type remarkInputs []audit.Input[remarks]

func (list remarkInputs) inputs() audit.Inputs { return k8s.AsInputs(list) }

func (list remarkInputs) each(c *audit.Context, judge func(*remarks)) {
	for _, in := range list {
		in.Each(c, judge)
	}
}

// podTemplate has the shape of a Pod too.
type podTemplate struct {
	Metadata struct {
		Annotations audit.Labels `json:"annotations"`
	} `json:"metadata"`
	Spec podSpec `json:"spec"`
}

type podSpec struct {
	Volumes     []podVolume `json:"volumes"`
	HostAliases []struct {
		IP string `json:"ip"`
	} `json:"hostAliases"`
	DNSConfig struct {
		Nameservers []string `json:"nameservers"`
	} `json:"dnsConfig"`
	NodeSelector audit.Labels `json:"nodeSelector"`
	Affinity     struct {
		Node *corev1.NodeAffinity `json:"nodeAffinity"`
	} `json:"affinity"`
	PriorityClassName string             `json:"priorityClassName"`
	SecurityContext   securityProfiles   `json:"securityContext"`
	Containers        []securedContainer `json:"containers"`
	InitContainers    []securedContainer `json:"initContainers"`
}

// present is a section of which only the presence matters.
type present = *struct{}

type securityProfiles struct {
	Seccomp  present `json:"seccompProfile"`
	AppArmor present `json:"appArmorProfile"`
}

type securedContainer struct {
	Name            string           `json:"name"`
	SecurityContext securityProfiles `json:"securityContext"`
}

// remarks takes the path of the template in its object, with a final dot.
func (t *podTemplate) remarks(object *audit.Object, path string) *remarks {
	r := remarks{Object: object}
	r.notePodVolumes(path, t.Spec.Volumes)
	r.notePodIPs(path, &t.Spec)
	r.notePodAnnotations(path, t)
	r.noteNodeLabels(path, &t.Spec)
	return r.orNil()
}

type templateBody struct {
	Spec struct {
		Template podTemplate `json:"template"`
	} `json:"spec"`
}

func templates(resource audit.Resource) audit.Input[remarks] {
	return audit.Body(resource, func(m *audit.Meta, body *templateBody) *remarks {
		return body.Spec.Template.remarks(m.Object, "spec.template.")
	})
}

type cronJobBody struct {
	Spec struct {
		JobTemplate templateBody `json:"jobTemplate"`
	} `json:"spec"`
}

func uncontrolledInFiles(in audit.Input[remarks]) audit.Input[remarks] {
	return in.If(func(m *audit.Meta) bool { return m.Controller() == nil }).Via(audit.FilesOnly)
}

const podSpecsText = "Pod specs are the templates of Deployments, StatefulSets, DaemonSets and CronJobs, and in files also the Pods, Jobs, " +
	"ReplicaSets and ReplicationControllers that have no controller."

var podSpecs = remarkInputs{
	templates(audit.Deployments), templates(audit.StatefulSets), templates(audit.DaemonSets),
	audit.Body(audit.API("batch", "CronJob", "cronjobs", "v1", "v1beta1"), func(m *audit.Meta, body *cronJobBody) *remarks {
		return body.Spec.JobTemplate.Spec.Template.remarks(m.Object, "spec.jobTemplate.spec.template.")
	}),
	uncontrolledInFiles(audit.Body(audit.Pods, func(m *audit.Meta, pod *podTemplate) *remarks { return pod.remarks(m.Object, "") })),
	uncontrolledInFiles(templates(audit.Jobs)),
	uncontrolledInFiles(templates(audit.ReplicaSets)),
	uncontrolledInFiles(templates(audit.API("", "ReplicationController", "replicationcontrollers", "v1"))),
}
