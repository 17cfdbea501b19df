package main

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"

	"upgrade-auditor/internal/config"
)

func TestEveryFlagHasAKey(t *testing.T) {
	withKeys := []string{"config"} // The file cannot name itself.
	for field := range reflect.TypeFor[config.Config]().Fields() {
		assert.NotEmpty(t, field.Tag.Get("yaml"), field.Name)
		if flag := field.Tag.Get("flag"); flag != "" {
			withKeys = append(withKeys, flag)
		}
	}
	flags := map[string]bool{}
	for _, cmd := range rootCommand().Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flags[flag.Name] = true })
	}
	assert.ElementsMatch(t, withKeys, slices.Collect(maps.Keys(flags)))
}
