package kubernetes

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"upgrade-auditor/audit"
)

type lifecycleType interface {
	APILifecycleDeprecated() (major, minor int)
	APILifecycleRemoved() (major, minor int)
}

func TestRemovalsAgreeWithLifecycleMethods(t *testing.T) {
	compared := 0
	for _, r := range removals {
		for _, kind := range r.kinds {
			assert.Same(t, r, removalOf(r.apiVersion, kind), "%s %s is in two rows", r.apiVersion, kind)
			if !r.is(lifecycle) {
				continue
			}
			object, err := scheme.Scheme.New(schema.FromAPIVersionAndKind(r.apiVersion, kind))
			require.NoError(t, err)
			dated, ok := object.(lifecycleType)
			require.True(t, ok, "%s %s has no lifecycle", r.apiVersion, kind)
			assert.Equal(t, audit.V(dated.APILifecycleDeprecated()).String(), r.deprecated.String(), "%s %s", r.apiVersion, kind)
			assert.Equal(t, audit.V(dated.APILifecycleRemoved()).String(), r.removed.String(), "%s %s", r.apiVersion, kind)
			compared++
		}
	}
	assert.Positive(t, compared)
}

func TestBuiltInGroupsHoldThoseOfTheScheme(t *testing.T) {
	for _, version := range scheme.Scheme.PrioritizedVersionsAllGroups() {
		assert.Contains(t, builtInGroups, version.Group)
	}
}

func TestPluralOf(t *testing.T) {
	for kind, plural := range map[string]string{
		"Ingress": "ingresses", "NetworkPolicy": "networkpolicies", "IPAddress": "ipaddresses", "ServiceCIDR": "servicecidrs",
		"CSIStorageCapacity": "csistoragecapacities", "ResourceClassParameters": "resourceclassparameters",
	} {
		assert.Equal(t, plural, pluralOf(kind))
	}
}

func TestClustersAreNotAskedForWhatTheyCannotHold(t *testing.T) {
	var resources []string
	for _, input := range (audit.Options{}).Declarations([]*audit.Pack{Pack}, audit.ScopeCluster) {
		resources = append(resources, input.Resource.String())
	}
	assert.Subset(t, resources, []string{"ingresses.networking.k8s.io", "podsecuritypolicies.policy", "events.events.k8s.io"})
	for _, resource := range []string{
		"secrets", "jobs.batch", "replicasets.apps", "ingresses.extensions", "podpresets.settings.k8s.io",
		"tokenreviews.authentication.k8s.io", "policies.audit.k8s.io",
	} {
		assert.NotContains(t, resources, resource)
	}
}
