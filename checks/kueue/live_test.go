package kueue

import (
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"upgrade-auditor/audit"
	"upgrade-auditor/audit/audittest"
	"upgrade-auditor/internal/cluster"
	"upgrade-auditor/internal/lab"
)

// A Pod's state is pieced together from three watches, which only a real server exercises.
func TestPodsInACluster(t *testing.T) {
	server := lab.Start(t, lab.Options{})
	const containers = "containers: [{name: a, image: a}]"
	for _, name := range []string{"stays-gated", "released-later", "released-at-once"} {
		server.Apply(t, object("v1", "Pod", name, queued, "spec: {"+containers+", schedulingGates: [{name: K/admission}]}"))
	}
	server.Apply(t, object("v1", "Pod", "finished", queued, "spec: {"+containers+", nodeName: a}\nstatus: {phase: Succeeded}"))

	packs, options := []*audit.Pack{Pack}, audit.Options{Installed: map[string]string{Pack.Name: "0.19"}}
	source := cluster.New(cluster.Options{
		Config: func() (*rest.Config, error) { return server.Config, nil }, Progress: new(atomic.Int64),
		Inputs: options.Declarations(packs, audit.ScopeCluster), Watch: true, Timing: cluster.DefaultTiming, Log: slog.New(slog.DiscardHandler),
	})
	t.Cleanup(source.Close)
	require.NoError(t, source.Start(t.Context()))
	engine := audit.NewEngine(packs, source, options)
	reported := func(rule audit.Rule) []string {
		var names []string
		for _, finding := range audittest.Rule(t, engine.Audit(t.Context()), rule.ID).Findings {
			names = append(names, finding.Name)
		}
		return names
	}
	require.Empty(t, reported(runningUnadmitted))

	patch := func(name, fields string) {
		_, err := server.Client.CoreV1().Pods("ml").Patch(t.Context(), name, types.MergePatchType, []byte("{"+fields+"}"), metav1.PatchOptions{})
		require.NoError(t, err)
	}
	const move, release = `"metadata": {"labels": {"` + queueKey + `": "other"}}`, `"spec": {"schedulingGates": null}`
	patch("finished", move)
	patch("stays-gated", move)
	patch("released-later", move)
	patch("released-later", release)
	patch("released-at-once", move+","+release)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Equal(t, []string{"released-at-once", "released-later"}, reported(runningUnadmitted))
		assert.Equal(t, []string{"released-at-once"}, reported(updateQueueName))
	}, time.Minute, 50*time.Millisecond)
}
