package karpenter

import "strings"

// value is what can be told of a variable, an argument or an option without reading Secrets.
type value struct {
	state state
	// text is all of a known value, and the part of an opaque one before the first unseen character.
	text string
	// written is the text as the admin wrote it, for messages. It is "" if that was expanded, or is a whole argument.
	written string
}

type state int

const (
	unset state = iota
	known
	opaque       // present and taken as not empty, with unseen content
	undetermined // might be unset, or anything
)

func knownValue(text string) value { return value{known, text, text} }

func (v value) seen() bool { return v.state == unset || v.state == known }

// environment is a container's variables.
type environment struct {
	variables map[string]value
	// unseenPrefixes are those of imports that could define any name.
	unseenPrefixes []string
}

func (e *environment) get(name string) value {
	if v, found := e.variables[name]; found {
		return v
	}
	for _, prefix := range e.unseenPrefixes {
		if strings.HasPrefix(name, prefix) {
			return value{state: undetermined}
		}
	}
	return value{}
}

// importUnseen applies an envFrom whose keys are out of sight.
func (e *environment) importUnseen(prefix string) {
	e.unseenPrefixes = append(e.unseenPrefixes, prefix)
	for name, v := range e.variables {
		switch {
		case !strings.HasPrefix(name, prefix):
		case v.state == opaque || v.text != "":
			e.variables[name] = value{state: opaque}
		default:
			e.variables[name] = value{state: undetermined}
		}
	}
}

// expand replaces $(NAME) as the kubelet does.
func (e *environment) expand(text string) value {
	var out strings.Builder
	written := text
	for {
		before, after, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return value{known, out.String(), written}
		}
		name, rest, closed := strings.Cut(after, ")")
		name, opened := strings.CutPrefix(name, "(")
		if !opened || !closed {
			out.WriteByte('$')
			text = strings.TrimPrefix(after, "$")
			continue
		}
		switch v := e.get(name); {
		case v.state == known && out.Len()+len(v.text) <= maxExpansion:
			out.WriteString(v.text)
			written = ""
		case v.state == unset && !strings.Contains(name, "_SERVICE_HOST") && !strings.Contains(name, "_SERVICE_PORT"):
			out.WriteString("$(" + name + ")")
		default: // The kubelet defines those two for every Service.
			return value{state: opaque, text: out.String()}
		}
		text = rest
	}
}

// maxExpansion is Linux's limit on one variable or argument. Variables that each double the last would otherwise use up all memory.
const maxExpansion = 128 << 10
