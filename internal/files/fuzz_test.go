package files_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// FuzzRead checks that no input panics, and that a YAML document means what it does to kubectl's library.
func FuzzRead(f *testing.F) {
	for _, content := range savedForms {
		f.Add(content)
	}
	first, _, _ := strings.Cut(cleanYAML, "---")
	f.Add(first)
	f.Add(first + "status:\n  note: |\n    items:\n    - x\n")
	f.Fuzz(func(t *testing.T, content string) {
		loader := newLoader()
		err := loader.Read("input", strings.NewReader(content))
		got, _, _ := seen(t, loader)
		asJSON, libraryErr := yaml.YAMLToJSONStrict([]byte(content))
		if err != nil || libraryErr != nil || !strings.HasPrefix(content, "apiVersion:") || strings.Contains(content, "---") || strings.Contains(content, "...") {
			return
		}
		reference := newLoader()
		require.NoError(t, reference.Read("input.json", strings.NewReader(string(asJSON))))
		want, _, _ := seen(t, reference)
		assert.Equal(t, want, got)
	})
}
