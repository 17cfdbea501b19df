package kubernetes

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"upgrade-auditor/audit"
)

func selecting(t *testing.T, selectors ...string) (list []*budget) {
	for i, text := range selectors {
		selector, err := metav1.ParseToLabelSelector(text)
		require.NoError(t, err)
		b := &budget{Object: &audit.Object{Name: strconv.Itoa(i)}}
		b.parse(selector)
		list = append(list, b)
	}
	return list
}

func TestDisjointSelectorsSpareThePods(t *testing.T) {
	assert.False(t, mayOverlap(selecting(t, "app=a", "app=b", "app notin (a,b),tier=x")))
	assert.False(t, mayOverlap(selecting(t, "app in (a,b)", "!app")))
	assert.True(t, mayOverlap(selecting(t, "app=a", "tier=b")))

	var many []string
	for i := range 2 * maxComparedBudgets {
		many = append(many, "release=shop,app=a"+strconv.Itoa(i))
	}
	assert.False(t, mayOverlap(selecting(t, many...)))
	assert.True(t, mayOverlap(selecting(t, append(many, "app in (b,a7)")...)))
}

func TestShortcutsAgreeWithTryingEveryBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	terms := []string{"a=x", "a=y", "a in (x,y)", "a notin (x)", "a", "!a", "b=x", "b in (y,z)", "b notin (y,z)", "!b"}
	selector := func() string { return terms[random.IntN(6)] + "," + terms[6+random.IntN(4)] }
	for range 200 {
		list := selecting(t, selector(), selector(), terms[random.IntN(len(terms))])
		index := indexBudgets(list)
		for _, a := range []string{"", "x", "y"} {
			for _, b := range []string{"", "x", "y", "z"} {
				set := slices.DeleteFunc(audit.Labels{{Key: "a", Value: a}, {Key: "b", Value: b}}, func(l audit.Label) bool { return l.Value == "" })
				want := slices.DeleteFunc(slices.Clone(list), func(b *budget) bool { return !b.selects(&set) })
				require.ElementsMatch(t, want, index.selecting(&set))
				require.True(t, len(want) < 2 || mayOverlap(list))
			}
		}
	}
}
