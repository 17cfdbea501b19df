// Package fleet finds what the settings say to audit, be it files, one cluster or many, and opens it as a source.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	// Kubeconfigs with the oidc provider work with kubectl, so they must here.
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/cluster"
	"upgrade-auditor/internal/config"
	"upgrade-auditor/internal/files"
	"upgrade-auditor/internal/suggest"
)

// Environment is what the process gives to every member.
type Environment struct {
	Stdin     io.Reader
	Log       *slog.Logger
	UserAgent string
	// Progress counts the objects that have been read.
	Progress *atomic.Int64
}

// Member is one cluster, or one set of files.
type Member struct {
	Name     string
	settings *config.Settings
	env      Environment
	// config is nil for files.
	config func() (*rest.Config, error)
}

// Members lists what to audit, sorted by name. Among several clusters, one with a broken configuration is merely unknown.
func Members(settings *config.Settings, env Environment) ([]Member, error) {
	if len(settings.Files) > 0 {
		return []Member{{Name: cmp.Or(settings.ClusterName, "files"), settings: settings, env: env}}, nil
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = settings.Kubeconfig, nil // Migration would write to the home folder.
	kubeconfig, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	known := slices.Sorted(maps.Keys(kubeconfig.Contexts))
	contexts := slices.Compact(slices.Sorted(slices.Values(settings.Contexts)))
	for _, name := range contexts {
		if !slices.Contains(known, name) {
			return nil, suggest.Unknown("context", name, known)
		}
	}
	if settings.AllContexts {
		if contexts = known; len(known) == 0 {
			return nil, errors.New("--all-contexts: the kubeconfig has no contexts")
		}
	} else if len(contexts) == 0 {
		contexts = []string{kubeconfig.CurrentContext}
	}
	var members []Member
	for _, name := range contexts {
		m := Member{Name: cmp.Or(settings.ClusterName, name, "in-cluster"), settings: settings, env: env}
		m.config = func() (*rest.Config, error) { return restConfig(rules, name, env.UserAgent) }
		if len(contexts) > 1 {
			m.env.Log = env.Log.With("cluster", name)
		} else if err := cluster.CheckConfig(m.config); err != nil {
			return nil, err
		}
		members = append(members, m)
	}
	return members, nil
}

func restConfig(rules *clientcmd.ClientConfigLoadingRules, context, userAgent string) (*rest.Config, error) {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: give --kubeconfig or --context, set KUBECONFIG, or audit files with -f")
	} else if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	config.UserAgent = userAgent
	return config, nil
}

// IsCluster reports whether the member is a cluster rather than files.
func (m Member) IsCluster() bool { return m.config != nil }

// Engine returns an engine for the member's source.
func (m Member) Engine(source audit.Source, plan audit.PlanMode) *audit.Engine {
	options := m.settings.Options
	options.ClusterName, options.Plan = m.Name, plan
	return audit.NewEngine(m.settings.Packs, source, options)
}

// Connect opens a cluster. The source is usable even with an error: it then makes every rule unknown.
func (m Member) Connect(ctx context.Context, watch bool) (*cluster.Source, error) {
	s := m.settings
	source := cluster.New(cluster.Options{
		Config: m.config, Inputs: s.Options.Declarations(s.Packs, audit.ScopeCluster), TeamLabel: s.TeamLabel,
		Watch: watch, Timing: cluster.DefaultTiming, Log: m.env.Log, Progress: m.env.Progress,
	})
	return source, source.Start(ctx)
}

// ReadFiles reads the files as they are now. The source holds what could be read, even with an error.
func (m Member) ReadFiles() (audit.Source, error) {
	s := m.settings
	loader := files.NewLoader(s.Options.Declarations(s.Packs, audit.ScopeFiles), s.TeamLabel)
	loader.Progress = m.env.Progress
	loader.ReadPaths(s.Files, s.Exclude, m.env.Stdin)
	if len(s.Previous) > 0 {
		loader.Previous().ReadPaths(s.Previous, s.Exclude, m.env.Stdin)
	}
	summary, level := loader.Summary(), slog.LevelDebug
	if summary.PassedOver > 0 && summary.Objects > 0 {
		level = slog.LevelInfo
	}
	m.env.Log.Log(context.Background(), level, "read the files", "objects", summary.Objects, "files", summary.Files, "passedOver", summary.PassedOver)
	return loader.Source(s.Complete), loader.Err()
}
