package karpenter

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"upgrade-auditor/audit"
)

// commandLine is what the target's flag parser makes of the container's command and args.
type commandLine struct {
	// flags holds every accepted use of each flag, in order.
	flags    map[string][]value
	rejected []rejection
	// wrapped says that a shell or env starts the controller, and may change any argument or variable.
	wrapped bool
	// unseenName is the place of an argument that could be any flag.
	unseenName string
}

type rejection struct {
	place  string // such as args[2]
	name   string // "" if it is not safe to print
	reason string
}

type argument struct {
	value
	place, raw string
}

func (ctl *controller) arguments(env *environment) []argument {
	var all []argument
	add := func(field string, words []string) {
		for i, word := range words {
			all = append(all, argument{env.expand(word), field + "[" + strconv.Itoa(i) + "]", word})
		}
	}
	add("command", ctl.main.Command)
	add("args", ctl.main.Args)
	return all
}

func (ctl *controller) commandLine(env *environment, target audit.Version) *commandLine {
	line := &commandLine{flags: map[string][]value{}}
	args := ctl.arguments(env)
	if len(ctl.main.Command) > 0 {
		if !args[0].seen() || slices.Contains([]string{"sh", "bash", "ash", "dash", "env"}, path.Base(args[0].text)) {
			line.wrapped = true
			return line
		}
		args = args[1:]
	}
	line.parse(args, target)
	return line
}

// parse follows Go's flag package, but goes on after a rejected flag.
func (line *commandLine) parse(args []argument, target audit.Version) {
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		dashed := strings.HasPrefix(arg.text, "-")
		if !arg.seen() && (arg.text == "" || dashed && !strings.Contains(arg.text, "=")) {
			line.unseenName = arg.place
			return
		}
		if !dashed || arg.text == "-" || arg.text == "--" {
			return
		}
		name, joined, hasValue := strings.Cut(strings.TrimPrefix(arg.text[1:], "-"), "=")
		f, exists := flagsByName[name]
		v, reason := value{state: arg.state, text: joined}, ""
		_, v.written, _ = strings.Cut(arg.written, "=")
		switch {
		case name == "" || name[0] == '-':
			reason = "is malformed"
		case !exists || !f.versions.Contains(target):
			reason = "is not a flag of version " + target.String()
		case hasValue:
		case f.typ == boolean || f.typ == strictBool:
			v.text = "true"
		case len(args) == 0:
			reason = "lacks its value"
		default:
			v, args = value{state: args[0].state, text: args[0].text}, args[1:]
		}
		if reason == "" && v.seen() {
			var ok bool
			if v.text, ok = f.typ.parse(v.text, flagBase); !ok {
				reason = "has a value that is not " + string(f.typ)
			}
		}
		if reason == "" {
			line.flags[name] = append(line.flags[name], v)
			continue
		}
		line.rejected = append(line.rejected, rejection{arg.place, printable(name, arg), reason})
		for len(args) > 0 && !strings.HasPrefix(args[0].text, "-") {
			args = args[1:]
		}
	}
}

var flagName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z_-]{0,63}$`)

// printable returns the name only if it is written out and looks like a flag's: a slip of the keyboard can make the token a part of it.
func printable(name string, arg argument) string {
	written, _, _ := strings.Cut(strings.TrimLeft(arg.raw, "-"), "=")
	if written != name || !flagName.MatchString(name) || name != tokenFlag && strings.HasPrefix(name, tokenFlag) {
		return ""
	}
	return name
}
