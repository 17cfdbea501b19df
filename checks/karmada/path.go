package karmada

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"upgrade-auditor/audit"
)

// path is a field path that costs nothing until a problem is reported.
type path struct {
	pattern string // with "[]" for each index
	indexes [3]int
}

func at(pattern string, indexes ...int) path {
	p := path{pattern: pattern}
	copy(p.indexes[:], indexes)
	return p
}

// then goes on below the path.
func (p path) then(pattern string, indexes ...int) path {
	copy(p.indexes[strings.Count(p.pattern, "[]"):], indexes)
	p.pattern += pattern
	return p
}

func (p path) String() string {
	text := p.pattern
	for _, index := range p.indexes {
		text = strings.Replace(text, "[]", "["+strconv.Itoa(index)+"]", 1)
	}
	return text
}

// report records a problem whose message starts with the path.
func report(c *audit.Context, object *audit.Object, p path, format string, args ...any) {
	field := p.String()
	c.Add(object, audit.Problem{Field: field, Message: field + " " + fmt.Sprintf(format, args...)})
}

func isLabelKey(key string) bool { return len(content.IsLabelKey(key)) == 0 }

// isPointer tests a JSON pointer as Karmada does, without looking at escapes.
func isPointer(text string) bool { return text == "" || text[0] == '/' }
