package files

import "bytes"

// fieldSets finds the lines of metadata.managedFields[].fieldsV1 as kubectl prints them. No rule reads them, and
// they are half of a dump, so blanking them halves the time of the YAML parser. Any other layout is left alone.
type fieldSets struct {
	depth int // how many keys of the path enclose the last line
}

var fieldSetPath = []string{"metadata:", "managedFields:", "fieldsV1:"}

// holds reports whether the next line of an object, whose own keys are at indentation base, lies inside a field set.
func (s *fieldSets) holds(line []byte, base int) bool {
	indent := 0
	for indent < len(line) && line[indent] == ' ' {
		indent++
	}
	if bytes.HasPrefix(line[indent:], []byte("- ")) {
		indent += 2
	}
	const step = 2
	if s.depth = min(s.depth, (max(indent-base, 0)+step-1)/step); s.depth == len(fieldSetPath) {
		return true
	}
	if indent == base+s.depth*step && string(bytes.TrimRight(line[indent:], "\r\n")) == fieldSetPath[s.depth] {
		s.depth++
	}
	return false
}
