package kubernetes

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/intstr"

	"upgrade-auditor/audit"
)

// budget is a PodDisruptionBudget that can select something.
type budget struct {
	*audit.Object
	requirements labels.Requirements
	// pins are the requirements that list the values that a label may have. Each value is a set of one label.
	pins    [][]audit.Labels
	invalid bool // its selector does not parse
	// At most one of these is set, and neither where a current status allows a disruption.
	limits    *budgetLimits
	exhausted *budgetStatus
}

// budgetLimits is what is left to go by where the status is not current.
type budgetLimits struct {
	MinAvailable   *intstr.IntOrString `json:"minAvailable"`
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
}

type budgetStatus struct {
	healthy, expected int32
	syncFailed        bool
}

type budgetBody struct {
	Spec struct {
		budgetLimits
		Selector       *metav1.LabelSelector `json:"selector"`
		EvictionPolicy *string               `json:"unhealthyPodEvictionPolicy"`
	} `json:"spec"`
	Status struct {
		conditionsStatus
		ObservedGeneration int64 `json:"observedGeneration"`
		DisruptionsAllowed int32 `json:"disruptionsAllowed"`
		CurrentHealthy     int32 `json:"currentHealthy"`
		ExpectedPods       int32 `json:"expectedPods"`
	} `json:"status"`
}

var budgets = audit.Body(audit.API("policy", "PodDisruptionBudget", "poddisruptionbudgets", "v1", "v1beta1"), newBudget)

func isEmpty(selector *metav1.LabelSelector) bool {
	return selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}

func newBudget(m *audit.Meta, body *budgetBody) *budget {
	spec, status := &body.Spec, &body.Status
	if spec.Selector == nil || m.Version() == "v1beta1" && isEmpty(spec.Selector) {
		return nil
	}
	b := &budget{Object: m.Object}
	b.parse(spec.Selector)

	// The controller leaves the generation alone when it cannot count the Pods.
	syncFailed := slices.ContainsFunc(status.Conditions, func(c condition) bool { return c.Reason == "SyncFailed" })
	evictsUnhealthy := spec.EvictionPolicy != nil && *spec.EvictionPolicy == "AlwaysAllow"
	switch {
	case !syncFailed && status.ObservedGeneration < max(1, m.Generation):
		b.limits = new(spec.budgetLimits)
	case status.DisruptionsAllowed > 0, evictsUnhealthy && status.CurrentHealthy == 0 && !syncFailed:
	default:
		b.exhausted = &budgetStatus{status.CurrentHealthy, status.ExpectedPods, syncFailed}
	}
	return b
}

func (b *budget) parse(selector *metav1.LabelSelector) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if b.invalid = err != nil; b.invalid {
		return
	}
	b.requirements, _ = parsed.Requirements()
	for _, r := range b.requirements {
		if r.Operator() == selection.Equals || r.Operator() == selection.In {
			var pin []audit.Labels
			for _, value := range sortedSet(r.ValuesUnsorted()) {
				pin = append(pin, audit.Labels{{Key: r.Key(), Value: value}})
			}
			b.pins = append(b.pins, pin)
		}
	}
}

// readable makes the rule unknown if the selector does not parse.
func (b *budget) readable(c *audit.Context) bool {
	if b.invalid {
		c.Unknown("the selector of %s is not valid; correct it", b.Object)
	}
	return !b.invalid
}

// selects takes a pointer, which becomes an interface without an allocation.
func (b *budget) selects(set *audit.Labels) bool {
	for i := range b.requirements {
		if !b.requirements[i].Matches(set) {
			return false
		}
	}
	return true
}

// excludes reports whether a requirement refuses every value that the other budget allows for some label.
func (b *budget) excludes(other *budget) bool {
	for i := range b.requirements {
		for _, pin := range other.pins {
			if pin[0][0].Key == b.requirements[i].Key() && !allowsAny(&b.requirements[i], pin) {
				return true
			}
		}
	}
	return false
}

func allowsAny(requirement *labels.Requirement, pin []audit.Labels) bool {
	for i := range pin {
		if requirement.Matches(&pin[i]) {
			return true
		}
	}
	return false
}

// maxComparedBudgets is the point past which looking at the Pods is cheaper than comparing every pair of budgets.
const maxComparedBudgets = 256

// mayOverlap is false if the selectors alone prove that no two budgets share a Pod.
func mayOverlap(list []*budget) bool {
	index, keys := indexBudgets(list), map[string]bool{}
	for label := range index.pinned {
		keys[label.Key] = true
	}
	if len(keys) == 1 && index.unpinned == nil { // As a Pod has one value for that key, only the budgets of one value can meet.
		return slices.ContainsFunc(slices.Collect(maps.Values(index.pinned)), anyPairMayOverlap)
	}
	return anyPairMayOverlap(list)
}

func anyPairMayOverlap(list []*budget) bool {
	if len(list) > maxComparedBudgets {
		return true
	}
	for i, a := range list {
		for _, b := range list[:i] {
			if a.Name != b.Name && !a.excludes(b) && !b.excludes(a) {
				return true
			}
		}
	}
	return false
}

// budgetIndex finds the budgets that select a set of labels without trying each of them.
type budgetIndex struct {
	pinned   map[audit.Label][]*budget
	unpinned []*budget
	found    []*budget
}

// indexBudgets files each budget under its rarest pin, as selectors often share a label such as the name of a release.
func indexBudgets(list []*budget) *budgetIndex {
	uses := map[audit.Label]int{}
	for _, b := range list {
		for _, pin := range b.pins {
			uses[pin[0][0]]++
		}
	}
	index := &budgetIndex{pinned: map[audit.Label][]*budget{}}
	for _, b := range list {
		if len(b.pins) == 0 {
			index.unpinned = append(index.unpinned, b)
			continue
		}
		for _, value := range slices.MinFunc(b.pins, func(x, y []audit.Labels) int { return uses[x[0][0]] - uses[y[0][0]] }) {
			index.pinned[value[0]] = append(index.pinned[value[0]], b)
		}
	}
	return index
}

// selecting returns a slice that the next call reuses.
func (index *budgetIndex) selecting(set *audit.Labels) []*budget {
	index.found = append(index.found[:0], index.unpinned...)
	for _, label := range *set {
		index.found = append(index.found, index.pinned[label]...)
	}
	index.found = slices.DeleteFunc(index.found, func(b *budget) bool { return !b.selects(set) })
	return index.found
}
