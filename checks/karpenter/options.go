package karpenter

import (
	"slices"
	"strconv"
	"strings"

	"upgrade-auditor/audit"
)

// process is a controller as the target would start it.
type process struct {
	*controller
	*commandLine
	env *environment
}

var processes = audit.Derive(func(c *audit.Context) []process {
	var all []process
	for _, ctl := range needControllers(c) {
		env := ctl.environment(c)
		all = append(all, process{ctl, ctl.commandLine(env, c.Target), env})
	}
	return all
}, controllers, configMaps)

// setting is a value and where it comes from.
type setting struct {
	value
	name, field string
}

func (p process) variable(name string) setting {
	s := setting{p.env.get(name), name, p.field + ".env[" + name + "]"}
	if p.wrapped {
		s.value = value{state: undetermined}
	}
	return s
}

func (p process) flagSetting(name string, v value) setting {
	return setting{v, "--" + name, p.field + ".args"}
}

// option is the effective value: the last flag, else the variable, else the default.
func (p process) option(name string) setting {
	f := flagsByName[name]
	s := p.variable(f.variable())
	if uses := p.flags[name]; p.unseenName != "" {
		s.value = value{state: undetermined}
	} else if len(uses) > 0 {
		return p.flagSetting(name, uses[len(uses)-1])
	}
	if !s.seen() {
		return s
	}
	if canonical, ok := f.typ.parse(s.text, variableBase); ok && s.state == known {
		s.text = canonical
	} else {
		s.text, _ = f.typ.parse(f.fallback, variableBase)
		s.written = ""
	}
	return s
}

// truth is the answer to a test that may hang on an unseen value.
type truth struct {
	level level
	// hangsOn names the unseen value.
	hangsOn string
}

type level int

const (
	no level = iota
	maybe
	yes
)

func certainly(holds bool) truth {
	if holds {
		return truth{level: yes}
	}
	return truth{level: no}
}

func (t truth) not() truth { return truth{yes - t.level, t.hangsOn} }

func (t truth) and(other truth) truth {
	if other.level < t.level {
		return other
	}
	return t
}

// is tests the content.
func (s setting) is(test func(string) bool) truth {
	if !s.seen() {
		return truth{maybe, s.name}
	}
	return certainly(test(s.text))
}

func (s setting) oneOf(values ...string) truth {
	return s.is(func(text string) bool { return slices.Contains(values, text) })
}

// invalid tests the content of an optional setting.
func (s setting) invalid(valid func(string) bool) truth {
	return s.is(func(text string) bool { return text != "" && !valid(text) })
}

// below tests a typed option.
func (s setting) below(limit float64) truth {
	return s.is(func(string) bool { return s.number() < limit })
}

func (s setting) number() float64 {
	n, _ := strconv.ParseFloat(s.text, 64) // process.option has parsed it already.
	return n
}

// empty tests presence, for which an opaque value is enough.
func (s setting) empty() truth {
	if s.state == opaque {
		return certainly(false)
	}
	return s.oneOf("")
}

// blank is empty after trimming.
func (s setting) blank() truth {
	s.text = strings.TrimSpace(s.text)
	return s.empty()
}

// inspection is one rule's look at one controller.
type inspection struct {
	process
	target   audit.Version
	problems []audit.Problem
	unseen   []string
}

// fault records a problem if the test holds. The text follows the setting's name and value, and must hold no value of its own.
func (in *inspection) fault(s setting, holds truth, text string) {
	switch {
	case holds.level == yes:
		in.problems = append(in.problems, audit.Problem{Field: s.field, Message: in.describe(s) + " " + text})
	case holds.level == maybe && !slices.Contains(in.unseen, holds.hangsOn):
		in.unseen = append(in.unseen, holds.hangsOn)
	}
}

// inspecting makes the Check of a rule on options.
func inspecting(inspect func(*inspection)) func(*audit.Context) {
	return func(c *audit.Context) {
		for _, p := range processes.Get(c) {
			in := &inspection{process: p, target: c.Target}
			inspect(in)
			for _, problem := range in.problems {
				c.Add(p.Object, problem)
			}
			if in.problems == nil && in.unseen != nil {
				c.Lacks("%s: cannot see %s; %s", p.Object, strings.Join(in.unseen, ", "), p.wayOut())
			}
		}
	}
}

func (p process) wayOut() string {
	switch {
	case p.wrapped:
		return "a wrapper such as a shell starts the controller, so start it directly"
	case p.unseenName != "":
		return p.unseenName + " could be any flag, so write its name out"
	}
	return "a Secret, a field of the Pod, or a ConfigMap that is absent or unreadable may set it, so set it in env or in a readable ConfigMap"
}
