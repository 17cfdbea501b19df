package audittest

import (
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"upgrade-auditor/audit"
)

// checkDeletions deletes each object in turn, and requires an engine that saw it to agree with one that did not.
// They differ if a rule breaks the promise of [audit.Input.Each], [audit.Input.Itself] or [audit.Input.Owners].
func checkDeletions(t *testing.T, packs []*audit.Pack, options audit.Options, objects []jsontext.Value) {
	t.Helper()
	for _, text := range objects {
		var header struct {
			metav1.TypeMeta
			Metadata audit.Object `json:"metadata"`
		}
		require.NoError(t, json.Unmarshal(text, &header))
		deleted := &header.Metadata
		deleted.Type = audit.NewType(header.APIVersion, header.Kind)
		auditWithout := func(sawIt bool) []audit.RuleResult {
			source := load(t, packs, options, Cluster{Objects: lines(objects)})
			engine := audit.NewEngine(packs, source, options)
			if sawIt {
				engine.Audit(t.Context())
			}
			for _, input := range options.Declarations(packs, audit.ScopeFiles) {
				if input != audit.Discovery && input.Resource.Holds(deleted.Type) {
					source.Table(audit.Need{Input: input}).Put(audit.Row{Object: deleted}, "", time.Time{})
				}
			}
			return engine.Audit(t.Context()).Rules
		}
		require.Equal(t, auditWithout(false), auditWithout(true), "without %s", deleted)
	}
}
