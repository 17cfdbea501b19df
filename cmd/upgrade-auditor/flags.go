package main

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lmittmann/tint"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"k8s.io/klog/v2"

	"upgrade-auditor/internal/config"
	"upgrade-auditor/internal/fleet"
	"upgrade-auditor/internal/suggest"
)

// flags adds groups of flags to a command, and loads the settings that result.
type flags struct {
	cmd *cobra.Command
	*pflag.FlagSet
	loader config.Loader
	level  slog.LevelVar
}

// newFlags adds the flags that choose the rules, which every command has.
func newFlags(cmd *cobra.Command) *flags {
	f := &flags{cmd: cmd, FlagSet: cmd.Flags(), loader: config.Loader{Flags: config.Default(), Given: cmd.Flags().Changed}}
	c := &f.loader.Flags
	f.SortFlags = false
	f.StringVar(&f.loader.Path, "config", "", "configuration `FILE`; flags win over it")
	f.Var(versions{&c.Targets}, "target", "version to judge for, as `PACK=X.Y` or PACK=installed (default: the newest known; for kubernetes the next minor)")
	f.Var(versions{&c.Installed}, "installed", "installed version, as `PACK=X.Y`, where it cannot be detected")
	f.StringSliceVar(&c.Rules, "rules", nil, "run only the rules that match a `GLOB`")
	f.StringSliceVar(&c.Disable, "disable", nil, "leave the rules that match a `GLOB` unchecked")
	f.BoolVar(&c.ReadSecrets, "read-secrets", false, "let the two rules that need Secrets read them")
	f.StringVar(&c.TeamLabel, "team-label", "", "label `KEY` that names the team of an object, or else of its namespace")
	f.StringVar(&c.LogLevel, "log-level", c.LogLevel, "`LEVEL`: debug, info, warn or error")
	f.StringVar(&c.LogFormat, "log-format", c.LogFormat, "`FORMAT`: tint or json")
	return f
}

func (f *flags) addSources() *flags {
	c := &f.loader.Flags
	f.StringVar(&c.Kubeconfig, "kubeconfig", "", "kubeconfig `FILE` (default: as kubectl finds it, else in-cluster)")
	f.StringArrayVar(&c.Contexts, "context", nil, "`NAME` of a kubeconfig context; repeat it for several clusters")
	f.BoolVar(&c.AllContexts, "all-contexts", false, "audit every context of the kubeconfig")
	f.StringVar(&c.ClusterName, "cluster-name", "", "`NAME` of the cluster in reports (default: its context)")
	f.StringArrayVarP(&c.Files, "filename", "f", nil, "audit a file, a folder or - instead of a cluster; repeat it for several `PATH`s")
	f.BoolVar(&c.Complete, "complete", false, "the files are a whole cluster, so what they lack is absent")
	f.StringArrayVar(&c.Previous, "previous", nil, "`PATH` of the earlier state of the files, for the rules on changes")
	f.StringArrayVar(&c.Exclude, "exclude", nil, "leave out the files and folders that match a `GLOB`")
	return f
}

func (f *flags) addOutput(formats ...string) *flags {
	c := &f.loader.Flags
	f.loader.Outputs = formats
	f.StringVarP(&c.Output, "output", "o", c.Output, "`FORMAT`: "+strings.Join(formats, ", "))
	_ = f.cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (f *flags) addOnce() *flags {
	c := &f.loader.Flags
	f.BoolVar(&c.All, "all", false, "list every finding in the table, not just the first of each rule")
	f.DurationVar(&c.Timeout, "timeout", c.Timeout, "how long to wait for a cluster; what has not been read by then is unknown")
	return f
}

func (f *flags) addCaps() *flags {
	c := &f.loader.Flags
	f.IntVar(&c.MaxFindingSeries, "max-finding-series", c.MaxFindingSeries, "cap on the series of violation_info")
	f.IntVar(&c.MaxNamespaceSeries, "max-namespace-series", c.MaxNamespaceSeries, "cap on the series of namespace_violations")
	return f
}

func (f *flags) addServing() *flags {
	c := &f.loader.Flags
	f.StringVar(&c.Listen, "listen", c.Listen, "`ADDRESS` of /metrics, /healthz and /readyz")
	f.StringVar(&c.UIListen, "ui-listen", c.UIListen, "`ADDRESS` of the findings page and /report.json; empty turns them off")
	f.StringVar(&c.WebConfigFile, "web-config-file", "", "exporter-toolkit `FILE` with TLS and authentication for --listen")
	f.StringVar(&c.Schedule, "schedule", c.Schedule, "when to audit, as a cron `SPEC` in UTC")
	f.BoolVar(&c.AuditOnChange, "audit-on-change", c.AuditOnChange, "also audit shortly after a relevant change")
	return f.addCaps()
}

// environment sets up logging, for client-go too.
func (f *flags) environment(settings *config.Settings) fleet.Environment {
	f.level.Set(settings.Level)
	handler := tint.NewTextHandler(os.Stderr, &tint.Options{Level: &f.level, NoColor: !colorful(os.Stderr)})
	if settings.LogFormat == "json" {
		handler = slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: &f.level})
	}
	log := slog.New(handler)
	klog.SetSlogLogger(log)
	return fleet.Environment{Stdin: f.cmd.InOrStdin(), Log: log, UserAgent: "upgrade-auditor/" + buildVersion(), Progress: new(atomic.Int64)}
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func colorful(file *os.File) bool { return isTerminal(file) && os.Getenv("NO_COLOR") == "" }

// versions is a flag of PACK=VERSION pairs, repeated or joined by commas.
type versions struct{ byPack *map[string]string }

func (v versions) Set(text string) error {
	for pair := range strings.SplitSeq(text, ",") {
		pack, version, found := strings.Cut(pair, "=")
		if !found {
			return errors.New("write PACK=VERSION, such as kueue=0.19")
		}
		if *v.byPack == nil {
			*v.byPack = map[string]string{}
		}
		(*v.byPack)[pack] = version
	}
	return nil
}

func (v versions) String() string {
	var pairs []string
	for _, pack := range slices.Sorted(maps.Keys(*v.byPack)) {
		pairs = append(pairs, pack+"="+(*v.byPack)[pack])
	}
	return strings.Join(pairs, ",")
}

func (versions) Type() string { return "versions" }

func explainFlagError(cmd *cobra.Command, err error) error {
	unknown, is := errors.AsType[*pflag.NotExistError](err)
	if !is || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	var known []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, "--"+flag.Name) })
	return fmt.Errorf("%w%s", err, suggest.Hint("--"+unknown.GetSpecifiedName(), known))
}
