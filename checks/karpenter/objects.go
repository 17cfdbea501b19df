package karpenter

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"upgrade-auditor/audit"
)

const (
	classKind         = "AKSNodeClass"
	kubeletAnnotation = "compatibility.karpenter.sh/v1beta1-kubelet-conversion"
)

// nodePool is a NodePool that is not another provider's.
type nodePool struct {
	*audit.Object
	class classReference
	// namesAzure says that the reference spells out Azure's group.
	namesAzure                   bool
	hasKubelet, hasParkedKubelet bool
	labelKeys                    []labelKey
}

type labelKey struct{ field, key string }

type classReference struct {
	APIVersion string `json:"apiVersion"`
	Group      string `json:"group"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

type nodePoolBody struct {
	Spec struct {
		Template struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
			Spec struct {
				NodeClassRef classReference            `json:"nodeClassRef"`
				Kubelet      map[string]jsontext.Value `json:"kubelet"`
				Requirements []struct {
					Key string `json:"key"`
				} `json:"requirements"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

var nodePools = audit.Body(audit.API("karpenter.sh", "NodePool", "nodepools", "v1", "v1beta1"), reduceNodePool)

func reduceNodePool(m *audit.Meta, body *nodePoolBody) *nodePool {
	template := &body.Spec.Template
	class := template.Spec.NodeClassRef
	namedGroup := class.Group
	if m.Version() == "v1beta1" {
		versionedGroup, _, _ := strings.Cut(class.APIVersion, "/")
		namedGroup = cmp.Or(versionedGroup, class.Group)
		class.Group, class.Kind = cmp.Or(namedGroup, azureGroup), cmp.Or(class.Kind, classKind)
	}
	if class.Group != "" && class.Group != azureGroup && class.Kind != "" && class.Kind != classKind {
		return nil
	}
	pool := &nodePool{
		Object: m.Object, class: class, namesAzure: namedGroup == azureGroup,
		hasKubelet: len(template.Spec.Kubelet) > 0, hasParkedKubelet: m.Annotations.Has(kubeletAnnotation),
	}
	for _, key := range slices.Sorted(maps.Keys(template.Metadata.Labels)) {
		pool.labelKeys = append(pool.labelKeys, labelKey{"spec.template.metadata.labels", key})
	}
	for i, requirement := range template.Spec.Requirements {
		pool.labelKeys = append(pool.labelKeys, labelKey{"spec.template.spec.requirements[" + strconv.Itoa(i) + "].key", requirement.Key})
	}
	return pool
}

type nodeClass struct {
	*audit.Object
	deleting bool
	nodeClassSpec
}

type nodeClassSpec struct {
	ImageVersion string       `json:"imageVersion"`
	ImageFamily  *string      `json:"imageFamily"`
	OSDiskSizeGB *int64       `json:"osDiskSizeGB"`
	MaxPods      *int64       `json:"maxPods"`
	FIPSMode     string       `json:"fipsMode"`
	Tags         audit.Labels `json:"tags"`
}

type nodeClassBody struct {
	Spec nodeClassSpec `json:"spec"`
}

var nodeClasses = audit.Body(audit.API(azureGroup, classKind, "aksnodeclasses", "v1beta1", "v1alpha2"), func(m *audit.Meta, body *nodeClassBody) *nodeClass {
	return &nodeClass{m.Object, m.Deleting, body.Spec}
})
