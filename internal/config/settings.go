package config

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks"
	"upgrade-auditor/checks/custom"
	"upgrade-auditor/collector"
	"upgrade-auditor/internal/suggest"
)

// Settings is a Config that has been checked, and what follows from it.
type Settings struct {
	Config
	// Content is the file as it was read.
	Content []byte
	Packs   []*audit.Pack
	Options audit.Options
	Cron    cron.Schedule
	Caps    collector.Caps
	Level   slog.Level
}

// Loader makes Settings from the flags and a file's content. Flags win.
type Loader struct {
	Path  string // of the file; may be empty
	Flags Config
	Given func(flag string) bool
	// Base, if set, changes the defaults.
	Base func(*Config)
	// Outputs are the formats that the command can write.
	Outputs []string
}

// Load reads the file, if there is one.
func (l Loader) Load() (*Settings, error) {
	if l.Path == "" {
		return l.Parse(nil)
	}
	content, err := ReadFile(l.Path)
	if err != nil {
		return nil, err
	}
	return l.Parse(content)
}

// Parse takes the file's content. An error names the flag, or the file, line and key.
func (l Loader) Parse(content []byte) (*Settings, error) {
	s := &Settings{Config: Default(), Content: content}
	if l.Base != nil {
		l.Base(&s.Config)
	}
	p := parser{path: l.Path, lines: map[string]int{}}
	if err := p.parse(content, &s.Config); err != nil {
		return nil, err
	}
	flags := s.override(l.Flags, l.Given)
	if len(l.Outputs) > 0 && !slices.Contains(l.Outputs, s.Output) && (flags["output"] != "" || !slices.Contains(Outputs, s.Output)) {
		return nil, p.locate(at("output", suggest.Unknown("format", s.Output, l.Outputs)), flags)
	} else if !slices.Contains(l.Outputs, s.Output) { // One file serves all commands, and not all have all formats.
		s.Output = Default().Output
	}
	for _, check := range []func() *keyError{s.checkRules, s.checkVersions, s.checkWaivers, s.checkSource, s.checkServing, s.checkRest} {
		if err := check(); err != nil {
			return nil, p.locate(err, flags)
		}
	}
	return s, nil
}

// Outputs are the formats of an audit.
var Outputs = []string{"table", "json", "yaml", "markdown", "sarif", "junit", "openreports", "prometheus"}

// keyError is a fault in the setting with a key such as "waivers[2].expires".
type keyError struct {
	key string
	err error
}

func at(key string, err error) *keyError {
	if err == nil {
		return nil
	}
	return &keyError{key, err}
}

// locate names the flag that gave the setting, or else the line of its key or of the nearest parent.
func (p *parser) locate(e *keyError, flags map[string]string) error {
	list, _, _ := strings.Cut(e.key, "[")
	if flag, given := flags[list]; given {
		return fmt.Errorf("--%s: %w", flag, e.err)
	}
	key := e.key
	for p.lines[key] == 0 && key != "" {
		key = key[:max(strings.LastIndexAny(key, ".["), 0)]
	}
	return fmt.Errorf("%s:%d: %s: %w", p.path, p.lines[key], e.key, e.err)
}

func (s *Settings) checkRules() *keyError {
	s.Packs = checks.Packs()
	if len(s.CustomRules) > 0 {
		pack, err := custom.NewPack(s.CustomRules)
		if bad, is := errors.AsType[*custom.RuleError](err); is {
			return at(fmt.Sprintf("customRules[%d].%s", bad.Index, bad.Key), bad.Err)
		} else if err != nil {
			return at("customRules", err)
		}
		s.Packs = append(s.Packs, pack)
	}
	for key, globs := range map[string][]string{"rules": s.Rules, "disable": s.Disable} {
		for i, glob := range globs {
			if err := s.checkRuleGlob(glob); err != nil {
				return at(fmt.Sprintf("%s[%d]", key, i), err)
			}
		}
	}
	s.Options = audit.Options{
		Targets: s.Targets, Installed: s.Installed, ReadSecrets: s.ReadSecrets, TeamLabel: s.TeamLabel, Disabled: map[string]bool{},
	}
	for _, id := range s.RuleIDs() {
		matches := func(glob string) bool { return audit.Match(glob, id) }
		if len(s.Rules) > 0 && !slices.ContainsFunc(s.Rules, matches) || slices.ContainsFunc(s.Disable, matches) {
			s.Options.Disabled[id] = true
		}
	}
	return nil
}

// RuleIDs lists all rules, the disabled ones too.
func (s *Settings) RuleIDs() (ids []string) {
	for _, pack := range s.Packs {
		for _, rule := range pack.Rules {
			ids = append(ids, rule.ID)
		}
	}
	return ids
}

func checkGlob(glob string) error {
	if _, err := path.Match(glob, ""); err != nil {
		return fmt.Errorf("%q is not a valid glob", glob)
	}
	return nil
}

func (s *Settings) checkRuleGlob(glob string) error {
	ids := s.RuleIDs()
	if err := checkGlob(glob); err != nil || glob != "" && slices.ContainsFunc(ids, func(id string) bool { return audit.Match(glob, id) }) {
		return err
	}
	var candidates []string
	for _, id := range ids {
		for i, char := range id {
			if char == '.' {
				candidates = append(candidates, id[:i]+".*")
			}
		}
		candidates = append(candidates, id)
	}
	return fmt.Errorf("%q matches no rule%s", glob, suggest.Hint(glob, candidates))
}

func (s *Settings) checkVersions() *keyError {
	var packs []string
	for _, pack := range checks.Packs() {
		packs = append(packs, pack.Name)
	}
	for key, versions := range map[string]map[string]string{"targets": s.Targets, "installed": s.Installed} {
		for _, pack := range slices.Sorted(maps.Keys(versions)) {
			if !slices.Contains(packs, pack) {
				return at(key+"."+pack, suggest.Unknown("pack", pack, packs))
			}
			if _, err := audit.ParseVersion(versions[pack]); err != nil && (key != "targets" || versions[pack] != audit.TargetInstalled) {
				return at(key+"."+pack, err)
			}
		}
	}
	return nil
}

func (s *Settings) checkSource() *keyError {
	stdin := slices.DeleteFunc(slices.Concat(s.Files, s.Previous), func(path string) bool { return path != "-" })
	switch files := len(s.Files) > 0; {
	case !files && len(s.Previous) > 0:
		return at("previous", errors.New("needs the new state too, given with -f"))
	case !files && s.Complete:
		return at("complete", errors.New("is about files, given with -f"))
	case !files && len(s.Exclude) > 0:
		return at("exclude", errors.New("is about files, given with -f"))
	case files && (len(s.Contexts) > 0 || s.AllContexts):
		return at("files", errors.New("cannot be combined with contexts: audit either files or clusters"))
	case slices.Contains(s.Files, ""):
		return at("files", errors.New("a path is empty"))
	case len(stdin) > 1:
		return at("files", errors.New("standard input can be read only once"))
	case s.AllContexts && len(s.Contexts) > 0:
		return at("allContexts", errors.New("cannot be combined with named contexts"))
	case s.ClusterName != "" && (s.AllContexts || len(s.Contexts) > 1):
		return at("clusterName", errors.New("names one cluster; several take the names of their contexts"))
	}
	for i, glob := range s.Exclude {
		if err := checkGlob(glob); err != nil {
			return at(fmt.Sprintf("exclude[%d]", i), err)
		}
	}
	return nil
}

func (s *Settings) checkServing() *keyError {
	var err error
	if s.Cron, err = audit.ParseSchedule(s.Schedule); err != nil {
		return at("schedule", fmt.Errorf("%q: %w", s.Schedule, errors.Unwrap(err)))
	}
	if _, _, err := net.SplitHostPort(s.Listen); err != nil {
		return at("listen", fmt.Errorf("%q is not HOST:PORT", s.Listen))
	}
	if _, _, err := net.SplitHostPort(s.UIListen); err != nil && s.UIListen != "" {
		return at("uiListen", fmt.Errorf("%q is not HOST:PORT", s.UIListen))
	}
	s.Caps = collector.Caps{Findings: s.MaxFindingSeries, Namespaces: s.MaxNamespaceSeries}
	for key, limit := range map[string]int{"maxFindingSeries": s.MaxFindingSeries, "maxNamespaceSeries": s.MaxNamespaceSeries} {
		if limit < 0 {
			return at(key, errors.New("must not be negative"))
		}
	}
	return nil
}

func (s *Settings) checkRest() *keyError {
	switch {
	case audit.Impact(s.FailOn).Rank() == 0:
		return at("failOn", suggest.Unknown("impact", s.FailOn, []string{string(audit.Prohibited), string(audit.Blocking), string(audit.Advisory)}))
	case s.Timeout <= 0:
		return at("timeout", errors.New("must be positive"))
	case s.TeamLabel != "" && len(validation.IsQualifiedName(s.TeamLabel)) > 0:
		return at("teamLabel", fmt.Errorf("%q is not a label key", s.TeamLabel))
	case s.Level.UnmarshalText([]byte(s.LogLevel)) != nil:
		return at("logLevel", suggest.Unknown("level", s.LogLevel, []string{"debug", "info", "warn", "error"}))
	case s.LogFormat != "tint" && s.LogFormat != "json":
		return at("logFormat", suggest.Unknown("format", s.LogFormat, []string{"tint", "json"}))
	}
	return nil
}
