package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDashboardsAreCurrent(t *testing.T) {
	for _, b := range boards {
		want, err := b.encode()
		require.NoError(t, err)
		got, err := os.ReadFile(b.path())
		require.NoError(t, err)
		assert.Equal(t, string(want), string(got), "%s is out of date: run `make generate`", b.path())
	}
}
