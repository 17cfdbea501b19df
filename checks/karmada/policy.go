package karmada

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"upgrade-auditor/audit"
)

func policyAPI(kind, plural string) audit.Resource {
	return audit.API(policyGroup, kind, plural, "v1alpha1")
}

// policy is a PropagationPolicy or a ClusterPropagationPolicy, with the defaults that admission gives it at every target.
type policy struct {
	*audit.Object
	policySpec
	permanentID    string
	hasPermanentID bool
}

type policySpec struct {
	ResourceSelectors  []resourceSelector `json:"resourceSelectors"`
	Association        bool               `json:"association"`
	PropagateDeps      bool               `json:"propagateDeps"`
	Placement          placement          `json:"placement"`
	Preemption         string             `json:"preemption"`
	DependentOverrides []string           `json:"dependentOverrides"`
	SchedulerName      string             `json:"schedulerName"`
	Failover           struct {
		Application *applicationFailover `json:"application"`
		Cluster     *struct {
			StatePreservation statePreservation `json:"statePreservation"`
		} `json:"cluster"`
	} `json:"failover"`
	Suspension *struct {
		Dispatching bool `json:"dispatching"`
		OnClusters  struct {
			ClusterNames []string `json:"clusterNames"`
		} `json:"dispatchingOnClusters"`
	} `json:"suspension"`
}

type resourceSelector struct {
	APIVersion    string                `json:"apiVersion"`
	Kind          string                `json:"kind"`
	Namespace     string                `json:"namespace"`
	Name          string                `json:"name"`
	LabelSelector *metav1.LabelSelector `json:"labelSelector"`
}

type placement struct {
	ClusterAffinity    *affinity `json:"clusterAffinity"`
	ClusterAffinities  []term    `json:"clusterAffinities"`
	ClusterTolerations []struct {
		Operator string `json:"operator"`
	} `json:"clusterTolerations"`
	SpreadConstraints []spreadConstraint `json:"spreadConstraints"`
	ReplicaScheduling *replicaScheduling `json:"replicaScheduling"`
	WorkloadAffinity  struct {
		Affinity     *workloadGroup `json:"affinity"`
		AntiAffinity *workloadGroup `json:"antiAffinity"`
	} `json:"workloadAffinity"`
}

// affinity selects member clusters.
type affinity struct {
	Name          string    `json:"affinityName"` // only in a term or an overflow group
	LabelSelector *struct{} `json:"labelSelector"`
	FieldSelector *struct {
		MatchExpressions []struct {
			Key      string `json:"key"`
			Operator string `json:"operator"`
		} `json:"matchExpressions"`
	} `json:"fieldSelector"`
	ClusterNames []string `json:"clusterNames"`
	Exclude      []string `json:"exclude"`
}

type term struct {
	affinity
	Overflow []affinity `json:"overflowAffinities"`
}

type spreadConstraint struct {
	ByField   string `json:"spreadByField"`
	ByLabel   string `json:"spreadByLabel"`
	MinGroups int64  `json:"minGroups"`
	MaxGroups int64  `json:"maxGroups"`
}

type replicaScheduling struct {
	Type       string `json:"replicaSchedulingType"`
	Preference string `json:"replicaDivisionPreference"`
	Weights    struct {
		Static []struct {
			TargetCluster affinity `json:"targetCluster"`
		} `json:"staticWeightList"`
		Dynamic string `json:"dynamicWeight"`
	} `json:"weightPreference"`
}

type workloadGroup struct {
	LabelKey string `json:"groupByLabelKey"`
}

type applicationFailover struct {
	DecisionConditions struct {
		TolerationSeconds int64 `json:"tolerationSeconds"`
	} `json:"decisionConditions"`
	// PurgeMode is as written. Its default is graceful at every target.
	PurgeMode          string            `json:"purgeMode"`
	GracePeriodSeconds *int64            `json:"gracePeriodSeconds"`
	StatePreservation  statePreservation `json:"statePreservation"`
}

type statePreservation struct {
	Rules []struct {
		AliasLabelName string `json:"aliasLabelName"`
	} `json:"rules"`
}

type specBody[S any] struct {
	Spec S `json:"spec"`
}

var (
	propagationPolicies        = policyInput("PropagationPolicy", "propagationpolicies")
	clusterPropagationPolicies = policyInput("ClusterPropagationPolicy", "clusterpropagationpolicies")

	policyInputs = audit.Inputs{propagationPolicies, clusterPropagationPolicies}
)

func policyInput(kind, plural string) audit.Input[policy] {
	idLabel := permanentIDLabel(kind)
	return audit.Body(policyAPI(kind, plural), func(m *audit.Meta, body *specBody[policySpec]) *policy {
		p := &policy{Object: m.Object, policySpec: body.Spec}
		p.permanentID, p.hasPermanentID = m.Labels.Lookup(idLabel)
		p.SchedulerName = cmp.Or(p.SchedulerName, "default-scheduler")
		for i := range p.Placement.SpreadConstraints {
			spread := &p.Placement.SpreadConstraints[i]
			if spread.ByField == "" && spread.ByLabel == "" {
				spread.ByField = "cluster"
			}
			spread.MinGroups = cmp.Or(spread.MinGroups, 1)
		}
		return p
	}).Tracking(func(before, after *policy) bool {
		return schedulerDiffers(before, after) || permanentIDDiffers(before, after)
	})
}

func permanentIDLabel(kind string) string { return strings.ToLower(kind) + ".karmada.io/permanent-id" }

func eachPolicy(c *audit.Context, judge func(*policy)) {
	propagationPolicies.Each(c, judge)
	clusterPropagationPolicies.Each(c, judge)
}

// forPolicies makes the Check of a rule that judges each propagation policy alone.
func forPolicies(judge func(*audit.Context, *policy)) func(*audit.Context) {
	return func(c *audit.Context) { eachPolicy(c, func(p *policy) { judge(c, p) }) }
}

// eachAffinity visits the affinities of a placement that the target knows.
func (p *policy) eachAffinity(target audit.Version, visit func(path, *affinity)) {
	if single := p.Placement.ClusterAffinity; single != nil {
		visit(at("spec.placement.clusterAffinity"), single)
	}
	for i := range p.Placement.ClusterAffinities {
		term := &p.Placement.ClusterAffinities[i]
		visit(at(termPath, i), &term.affinity)
		for n := range term.overflow(target) {
			visit(at(overflowPath, i, n), &term.Overflow[n])
		}
	}
}

const (
	termPath     = "spec.placement.clusterAffinities[]"
	overflowPath = termPath + ".overflowAffinities[]"
)

func (t *term) overflow(target audit.Version) []affinity {
	if target.Below(1, 18) {
		return nil
	}
	return t.Overflow
}
