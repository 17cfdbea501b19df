// Command upgrade-auditor tells whether a cluster can upgrade, and what stops it.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	// An empty image has no zone files, and a schedule may name a zone.
	_ "time/tzdata"

	"github.com/spf13/cobra"

	"upgrade-auditor/internal/format"
)

// version is set by the linker.
var version = "dev"

// exitStatus ends the program without a message.
type exitStatus int

const (
	exitFindings  exitStatus = 1
	exitCannotRun exitStatus = 2
	exitUnknown   exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	err := rootCommand().Execute()
	if status, is := errors.AsType[exitStatus](err); is {
		os.Exit(int(status))
	} else if err != nil {
		for _, line := range errorLines(err) {
			fmt.Fprintln(os.Stderr, "upgrade-auditor:", format.Plain(strings.Join(strings.Fields(line.Error()), " ")))
		}
		os.Exit(int(exitCannotRun))
	}
}

// errorLines splits the errors of several files.
func errorLines(err error) []error {
	if joined, is := err.(interface{ Unwrap() []error }); is {
		return joined.Unwrap()
	}
	return []error{err}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "upgrade-auditor",
		Short: "Find what in a cluster the next release will refuse",
		Long: "upgrade-auditor finds the objects and settings in a cluster that the next release of Kueue, Karmada,\n" +
			"Karpenter on Azure, OpenShift AI or Kubernetes will refuse. It only reads.",
		Example: `  upgrade-auditor demo
  upgrade-auditor audit --target kueue=0.19
  upgrade-auditor audit -f manifests/
  upgrade-auditor serve`,
		Version: buildVersion(), SilenceErrors: true, SilenceUsage: true,
	}
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(auditCommand(), planCommand(), serveCommand(), demoCommand(), rulesCommand(), rbacCommand(), versionCommand())
	return root
}
