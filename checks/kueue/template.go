package kueue

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"upgrade-auditor/audit"
)

// template is what is kept of a serving kind's pod templates. Specs are only ever compared, so hashes do.
type template struct {
	queueLabel string
	// foreign says that another integration queues the Pods.
	foreign bool
	// podResources joins the shape from 0.17. spec is everything but images.
	shape, podResources, spec uint64
}

func (t template) sameShape(other template, target audit.Version) bool {
	return t.shape == other.shape && (target.Below(0, 17) || t.podResources == other.podResources)
}

type replicaStatus struct {
	ReadyReplicas int32 `json:"readyReplicas"`
}

func (s replicaStatus) state() state { return state{suspended: s.ReadyReplicas == 0} }

type deploymentBody struct {
	Spec struct {
		Template struct {
			Metadata struct {
				Labels audit.Labels `json:"labels"`
			} `json:"metadata"`
		} `json:"template"`
	} `json:"spec"`
	Status replicaStatus `json:"status"`
}

func (b *deploymentBody) reduce(m *audit.Meta) *job {
	return newJob(m, b.Status.state(), template{queueLabel: b.Spec.Template.Metadata.Labels.Get(queueKey)})
}

type podTemplate struct {
	Metadata struct {
		Labels      audit.Labels `json:"labels"`
		Annotations audit.Labels `json:"annotations"`
	} `json:"metadata"`
	Spec corev1.PodSpec `json:"spec"`
}

type statefulSetBody struct {
	Spec struct {
		Template podTemplate `json:"template"`
	} `json:"spec"`
	Status replicaStatus `json:"status"`
}

func (b *statefulSetBody) reduce(m *audit.Meta) *job {
	pods := &b.Spec.Template
	t := hashSpecs(&pods.Spec)
	parent, hasParent := pods.Metadata.Annotations.Lookup(suspendingParentKey)
	t.queueLabel, t.foreign = pods.Metadata.Labels.Get(queueKey), hasParent && parent != "statefulset"
	return newJob(m, b.Status.state(), t)
}

type leaderWorkerSetBody struct {
	Spec struct {
		Templates struct {
			Worker podTemplate  `json:"workerTemplate"`
			Leader *podTemplate `json:"leaderTemplate"`
		} `json:"leaderWorkerTemplate"`
	} `json:"spec"`
	Status replicaStatus `json:"status"`
}

func (b *leaderWorkerSetBody) reduce(m *audit.Meta) *job {
	specs := []*corev1.PodSpec{&b.Spec.Templates.Worker.Spec}
	if leader := b.Spec.Templates.Leader; leader != nil {
		specs = append(specs, &leader.Spec)
	}
	return newJob(m, b.Status.state(), hashSpecs(specs...))
}

// hashSpecs overwrites parts of the specs.
func hashSpecs(specs ...*corev1.PodSpec) template {
	var shapes []corev1.PodSpec
	var podRequests []*corev1.ResourceList
	for _, spec := range specs {
		normalize(spec.Containers)
		normalize(spec.InitContainers)
		shapes = append(shapes, shapeOf(spec))
		var requests *corev1.ResourceList
		if spec.Resources != nil {
			requests = &spec.Resources.Requests
		}
		podRequests = append(podRequests, requests)
	}
	return template{shape: hash(shapes), podResources: hash(podRequests), spec: hash(specs)}
}

// normalize drops images, and fills in the one default that is a part of the shape.
func normalize(containers []corev1.Container) {
	for i := range containers {
		containers[i].Image = ""
		for n, port := range containers[i].Ports {
			containers[i].Ports[n].Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
		}
	}
}

// shapeOf keeps the fields that decide where a Pod fits.
func shapeOf(spec *corev1.PodSpec) corev1.PodSpec {
	return corev1.PodSpec{
		Containers:                containerShapes(spec.Containers),
		InitContainers:            containerShapes(spec.InitContainers),
		NodeSelector:              spec.NodeSelector,
		Affinity:                  spec.Affinity,
		Tolerations:               spec.Tolerations,
		RuntimeClassName:          spec.RuntimeClassName,
		Priority:                  spec.Priority,
		TopologySpreadConstraints: spec.TopologySpreadConstraints,
		Overhead:                  spec.Overhead,
		ResourceClaims:            spec.ResourceClaims,
	}
}

func containerShapes(containers []corev1.Container) []corev1.Container {
	shapes := slices.Clone(containers)
	for i, c := range containers {
		shapes[i] = corev1.Container{Ports: c.Ports, Resources: corev1.ResourceRequirements{Requests: c.Resources.Requests}}
	}
	return shapes
}

var (
	hashSeed = maphash.MakeSeed()
	// canonical writes equal values alike. The encoder already makes no difference between an empty list or map and an absent one.
	canonical = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), json.WithMarshalers(json.MarshalFunc(quantityValue)))
)

func quantityValue(q *resource.Quantity) ([]byte, error) {
	if q.IsZero() {
		return []byte("0"), nil
	}
	digits, exponent := q.AsCanonicalBytes(nil)
	return fmt.Appendf(digits, "e%d", exponent), nil
}

func hash[T any](value T) uint64 {
	var h maphash.Hash
	h.SetSeed(hashSeed)
	if err := json.MarshalWrite(&h, value, canonical); err != nil {
		panic(err) // The engine reports the object as unreadable.
	}
	return h.Sum64()
}
