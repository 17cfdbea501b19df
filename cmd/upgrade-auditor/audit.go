package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"upgrade-auditor/audit"
	"upgrade-auditor/collector"
	"upgrade-auditor/internal/config"
	"upgrade-auditor/internal/fleet"
	"upgrade-auditor/internal/format"
)

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Audit clusters or files once",
		Long: `Audit clusters or files once.

Exit status: 0 nothing at or above --fail-on; 1 findings at or above it;
2 it could not run; 3 no such findings, but something is unknown.`,
		Example: `  upgrade-auditor audit --target kubernetes=1.35
  upgrade-auditor audit --all-contexts
  kustomize build overlays/prod | upgrade-auditor audit -f - -o sarif`,
		Args: noPaths,
	}
	f := newFlags(cmd).addSources().addOutput(config.Outputs...).addOnce().addCaps()
	f.StringVar(&f.loader.Flags.FailOn, "fail-on", f.loader.Flags.FailOn, "least `IMPACT` that gives exit status 1: prohibited, blocking or advisory")
	cmd.RunE = func(*cobra.Command, []string) error {
		settings, reports, err := auditOnce(f, audit.NoPlan, func(w io.Writer, s *config.Settings, reports []*audit.Report) error {
			if s.Output == "prometheus" {
				return collector.WriteText(w, reports, s.Caps)
			}
			return format.Write(w, s.Output, reports, formatOptions(s))
		})
		if err != nil {
			return err
		}
		return statusOf(reports, audit.Impact(settings.FailOn))
	}
	return cmd
}

func planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show how far each component can upgrade, and what stops the next step",
		Example: `  upgrade-auditor plan
  upgrade-auditor plan --installed karmada=1.9 --rules 'karmada.*'`,
		Args: noPaths,
	}
	f := newFlags(cmd).addSources().addOutput("table", "json", "yaml").addOnce()
	cmd.RunE = func(*cobra.Command, []string) error {
		_, _, err := auditOnce(f, audit.PlanAll, func(w io.Writer, s *config.Settings, reports []*audit.Report) error {
			return format.WritePlan(w, s.Output, reports, formatOptions(s))
		})
		return err
	}
	return cmd
}

func noPaths(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; give each file or folder with its own -f", args[0])
	}
	return nil
}

func formatOptions(s *config.Settings) format.Options {
	return format.Options{Color: colorful(os.Stdout), All: s.All, FailOn: audit.Impact(s.FailOn), Version: buildVersion()}
}

// auditOnce writes the reports, even if some files could not be read.
func auditOnce(f *flags, plan audit.PlanMode, write func(io.Writer, *config.Settings, []*audit.Report) error) (*config.Settings, []*audit.Report, error) {
	settings, err := f.loader.Load()
	if err != nil {
		return nil, nil, err
	}
	env := f.environment(settings)
	members, err := fleet.Members(settings, env)
	if err != nil {
		return nil, nil, err
	}
	stopProgress := showProgress(env.Progress)
	reports, err := fleet.Once(f.cmd.Context(), members, plan)
	stopProgress()
	if reports != nil {
		out := bufio.NewWriterSize(f.cmd.OutOrStdout(), 64<<10)
		err = cmp.Or(write(out, settings, reports), out.Flush(), err)
	}
	return settings, reports, err
}

// showProgress keeps a line on a terminal up to date, once an audit has taken long enough to wonder.
func showProgress(objects *atomic.Int64) (stop func()) {
	if !isTerminal(os.Stderr) {
		return func() {}
	}
	const clearLine = "\r\x1b[K"
	done := make(chan struct{})
	go func() {
		for start := time.Now(); ; {
			select {
			case <-done:
				fmt.Fprint(os.Stderr, clearLine)
				close(done)
				return
			case <-time.After(300 * time.Millisecond):
				fmt.Fprintf(os.Stderr, "%sReading... %d objects in %.0fs", clearLine, objects.Load(), time.Since(start).Seconds())
			}
		}
	}()
	return func() {
		done <- struct{}{}
		<-done
	}
}

func statusOf(reports []*audit.Report, failOn audit.Impact) error {
	if slices.ContainsFunc(reports, func(r *audit.Report) bool { return r.Counts.AtLeast(failOn) > 0 }) {
		return exitFindings
	}
	// Under --fail-on prohibited a blocked verdict passes, but must not hide what is unknown.
	if slices.ContainsFunc(reports, func(r *audit.Report) bool {
		return r.Verdict == audit.VerdictUnknown || r.UnknownRules > 0 ||
			slices.ContainsFunc(r.Packs, func(p audit.PackResult) bool { return p.Unvouched })
	}) {
		return exitUnknown
	}
	return nil
}
