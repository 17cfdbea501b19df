package kueue

import (
	"cmp"

	"upgrade-auditor/audit"
)

// setup is a controller and its configuration. Either is nil if it was not found.
type setup struct {
	controller *controller
	config     *configuration
}

// setups is never empty. Jobs are judged by the first.
var setups = audit.Derive(findSetups, controllers, mountedConfigs, defaultConfigs)

func findSetups(c *audit.Context) []setup {
	var found []setup
	for controller := range controllers.All(c) {
		found = append(found, setup{controller, configOf(c, controller)})
	}
	if found != nil {
		return found
	}
	for config := range defaultConfigs.All(c) {
		found = append(found, setup{config: config})
	}
	if found == nil {
		return []setup{{}}
	}
	return found
}

func configOf(c *audit.Context, controller *controller) *configuration {
	if !controller.hasConfig {
		return &configuration{}
	}
	var faulty *configuration
	for _, name := range controller.configMaps {
		config := mountedConfigs.Named(controller.Namespace, name).Get(c, controller.Namespace, name)
		if config != nil && config.fault == "" {
			return config
		}
		faulty = cmp.Or(faulty, config)
	}
	return faulty
}

func (s setup) configured() bool { return s.config != nil && s.config.fault == "" }

// needConfig reports whether the configuration is usable, and otherwise makes the rule unknown or unchecked.
func (s setup) needConfig(c *audit.Context) bool {
	switch {
	case s.configured():
		return true
	case s.config != nil:
		c.Unknown("%s of %s %s; correct it", configKey, s.config.Object, s.config.fault)
	case s.controller != nil:
		c.Lacks("no ConfigMap that %s mounts was found with the key %s; restore it, or add it to the files", s.controller.Object, configKey)
	case controllers.Whole(c):
		c.Unchecked(audit.CauseElsewhere, "there is no Kueue controller and no ConfigMap kueue-manager-config, so there is no configuration to read")
	}
	return false
}

// namespace is where Kueue runs.
func (s setup) namespace() string {
	switch {
	case s.controller != nil && s.controller.Namespace != "":
		return s.controller.Namespace
	case s.config != nil && s.config.Object != nil && s.config.Namespace != "":
		return s.config.Namespace
	}
	return "kueue-system"
}

// setsGate reports whether a feature gate is given this value. A flag wins over the configuration.
func (s setup) setsGate(name string, value bool) bool {
	if s.controller != nil && s.controller.gates[name] != "" {
		return s.controller.gates.isSetTo(name, value)
	}
	return s.config != nil && s.config.gates.isSetTo(name, value)
}

// leavesGateOff reports whether a feature gate is provably not set to true.
func (s setup) leavesGateOff(c *audit.Context, name string) bool {
	return !s.setsGate(name, true) && s.needGateFlags(c)
}

// needGateFlags reports whether all of --feature-gates is in sight, and otherwise makes the rule unknown or unchecked.
func (s setup) needGateFlags(c *audit.Context) bool {
	if s.controller == nil {
		return controllers.Whole(c)
	}
	if s.controller.gatesUnseen {
		c.Unknown("%s takes --feature-gates from an environment variable; write the gates out", s.controller.Object)
	}
	return !s.controller.gatesUnseen
}
