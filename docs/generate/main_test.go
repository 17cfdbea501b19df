package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReferencesAreCurrent(t *testing.T) {
	for path, write := range pages {
		var want strings.Builder
		require.NoError(t, write(&want))
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, want.String(), string(got), "%s is out of date: run `make generate`", path)
	}
}
