package main

import (
	"bytes"
	"os"
	"os/signal"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"upgrade-auditor/internal/config"
	"upgrade-auditor/internal/demo"
	"upgrade-auditor/internal/fleet"
	"upgrade-auditor/internal/serve"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Keep auditing, and serve metrics and the findings page", Args: noPaths}
	f := newFlags(cmd).addSources().addServing()
	cmd.RunE = func(*cobra.Command, []string) error {
		settings, err := f.loader.Load()
		if err != nil {
			return err
		}
		return runServer(f, settings, f.environment(settings))
	}
	return cmd
}

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "demo", Short: "Serve a built-in sample cluster that has findings in every pack", Args: cobra.NoArgs}
	f := newFlags(cmd).addServing()
	cmd.RunE = func(*cobra.Command, []string) error {
		f.loader.Base = demo.Configure
		settings, err := f.loader.Load()
		if err != nil {
			return err
		}
		env := f.environment(settings)
		env.Stdin = bytes.NewReader(demo.Cluster)
		return runServer(f, settings, env)
	}
	return cmd
}

func runServer(f *flags, settings *config.Settings, env fleet.Environment) error {
	if _, err := memlimit.Set(); err != nil {
		env.Log.Debug("no memory limit", "error", err)
	}
	ctx, stop := signal.NotifyContext(f.cmd.Context(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	return serve.Run(ctx, serve.Options{Settings: settings, Loader: f.loader, Env: env, Level: &f.level, Version: buildVersion(), Reload: reload})
}
