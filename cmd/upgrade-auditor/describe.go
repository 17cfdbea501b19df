package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/format"
	"upgrade-auditor/internal/rbac"
	"upgrade-auditor/internal/suggest"
)

func rulesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rules [ID]", Short: "List the rules, or explain one", Args: cobra.MaximumNArgs(1)}
	f := newFlags(cmd).addOutput("table", "json", "yaml")
	cmd.ValidArgsFunction = func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		settings, err := f.loader.Load()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return settings.RuleIDs(), cobra.ShellCompDirectiveNoFileComp
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		settings, err := f.loader.Load()
		if err != nil {
			return err
		}
		var enabled []*audit.Pack
		for _, pack := range settings.Packs {
			if i := slices.IndexFunc(pack.Rules, func(r audit.Rule) bool { return slices.Contains(args, r.ID) }); i >= 0 {
				return format.WriteRule(cmd.OutOrStdout(), settings.Output, pack, &pack.Rules[i])
			}
			narrowed := *pack
			narrowed.Rules = slices.DeleteFunc(slices.Clone(pack.Rules), func(r audit.Rule) bool { return settings.Options.Disabled[r.ID] })
			if len(narrowed.Rules) > 0 {
				enabled = append(enabled, &narrowed)
			}
		}
		if len(args) > 0 {
			return suggest.Unknown("rule", args[0], settings.RuleIDs())
		}
		return format.WriteRules(cmd.OutOrStdout(), settings.Output, enabled)
	}
	return cmd
}

func rbacCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rbac", Short: "Print the least ClusterRole for the enabled rules", Args: cobra.NoArgs}
	f := newFlags(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		settings, err := f.loader.Load()
		if err != nil {
			return err
		}
		text, err := yaml.Marshal(rbac.ClusterRole(settings.Packs, settings.Options))
		if err == nil {
			_, err = cmd.OutOrStdout().Write(text)
		}
		return err
	}
	return cmd
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "upgrade-auditor %s (%s, %s/%s)\n", buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}

// buildVersion is what the Makefile stamped, or else what `go install` did.
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "dev" && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return version
}
