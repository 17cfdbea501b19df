// Package rbac derives the least ClusterRole from what the rules declare.
package rbac

import (
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"upgrade-auditor/audit"
)

var verbsFor = map[audit.Access][]string{
	audit.Watch:    {"list", "watch"},
	audit.PollList: {"list"},
	audit.PollGet:  {"get"},
}

// ClusterRole allows all that the enabled rules may read, for any target.
func ClusterRole(packs []*audit.Pack, options audit.Options) *rbacv1.ClusterRole {
	type resource struct{ group, plural string }
	verbs := map[resource][]string{}
	metrics := false
	for _, input := range options.Declarations(packs, audit.ScopeCluster) {
		if input.Resource.Is(audit.APIRequests) {
			metrics = true
			continue
		}
		r := resource{input.Resource.Group, input.Resource.Plural}
		verbs[r] = slices.Compact(slices.Sorted(slices.Values(append(verbs[r], verbsFor[input.Access]...))))
	}

	rules := map[string]rbacv1.PolicyRule{} // one for each group and set of verbs
	for r, verbs := range verbs {
		key := r.group + " " + strings.Join(verbs, " ")
		resources := append(rules[key].Resources, r.plural)
		slices.Sort(resources)
		rules[key] = rbacv1.PolicyRule{APIGroups: []string{r.group}, Resources: resources, Verbs: verbs}
	}
	role := &rbacv1.ClusterRole{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole"},
		ObjectMeta: metav1.ObjectMeta{Name: "upgrade-auditor"},
	}
	for _, key := range slices.Sorted(maps.Keys(rules)) {
		role.Rules = append(role.Rules, rules[key])
	}
	if metrics {
		role.Rules = append(role.Rules, rbacv1.PolicyRule{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}})
	}
	return role
}
