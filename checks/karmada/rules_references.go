package karmada

import "upgrade-auditor/audit"

var clusters = audit.Names(audit.API(clusterGroup, "Cluster", "clusters", "v1alpha1"))

var clusterMissing = audit.Rule{
	ID:      "karmada.refs.cluster-missing",
	Impact:  audit.Advisory,
	Summary: "A policy names a member cluster that does not exist.",
	Why: "An entry of clusterNames is not the exact name of a Cluster. Judged are a placement's affinities, overflow groups and static weights, " +
		"a suspension's clusters, and an override's targetCluster; exclude is not. A Cluster that is not ready still exists.",
	Fix:    "Join the cluster, or remove the name.",
	Source: propagationDocs,
	Inputs: audit.Inputs{policyInputs, overrideInputs, clusters},
	Check: func(c *audit.Context) {
		eachPolicy(c, func(p *policy) {
			p.eachAffinity(c.Target, func(where path, a *affinity) { needClusters(c, p.Object, where, a.ClusterNames) })
			if scheduling := p.Placement.ReplicaScheduling; scheduling != nil {
				for i, weight := range scheduling.Weights.Static {
					where := at("spec.placement.replicaScheduling.weightPreference.staticWeightList[].targetCluster", i)
					needClusters(c, p.Object, where, weight.TargetCluster.ClusterNames)
				}
			}
			if p.Suspension != nil && c.Target.AtLeast(1, 11) {
				needClusters(c, p.Object, at("spec.suspension.dispatchingOnClusters"), p.Suspension.OnClusters.ClusterNames)
			}
		})
		eachOverride(c, func(o *override) {
			o.eachAffinity(func(where path, a *affinity) { needClusters(c, o.Object, where, a.ClusterNames) })
		})
	},
}

func needClusters(c *audit.Context, object *audit.Object, where path, names []string) {
	for i, name := range names {
		if clusters.Missing(c, "", name) {
			report(c, object, where.then(".clusterNames[]", i), "is %q, which is no Cluster", name)
		}
	}
}

var overrideMissing = audit.Rule{
	ID:      "karmada.refs.override-missing",
	Impact:  audit.Advisory,
	Summary: "A propagation policy waits for an override policy that does not exist.",
	Why: "A name in spec.dependentOverrides is no OverridePolicy in the PropagationPolicy's namespace or, for a ClusterPropagationPolicy, " +
		"no ClusterOverridePolicy. Karmada propagates nothing for the policy while it waits.",
	Fix:    "Create the override policy, or remove the name.",
	Source: overrideDocs,
	Inputs: audit.Inputs{policyInputs, overrideInputs},
	Check: func(c *audit.Context) {
		judge := func(p *policy, overrides audit.Input[override], namespace, what string) {
			for i, name := range p.DependentOverrides {
				if overrides.Missing(c, namespace, name) {
					report(c, p.Object, at("spec.dependentOverrides[]", i), "is %q, which is no %s", name, what)
				}
			}
		}
		propagationPolicies.Each(c, func(p *policy) { judge(p, overridePolicies, p.Namespace, "OverridePolicy in this namespace") })
		clusterPropagationPolicies.Each(c, func(p *policy) { judge(p, clusterOverridePolicies, "", "ClusterOverridePolicy") })
	},
}
