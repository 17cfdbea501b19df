package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/internal/lab"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for _, file := range outputs(lab.Tool(t, "helm")) {
		want, err := file.content()
		require.NoError(t, err)
		got, err := os.ReadFile(inDeploy(file.path))
		require.NoError(t, err)
		assert.Equal(t, string(want), string(got), "deploy/%s is out of date: run `make generate`", file.path)
	}
}
