// Package suggest words the error for a name that does not exist.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxListed is the number of choices up to which an error lists them all.
const maxListed = 8

// Unknown is the error for a name that is not among the known ones, such as `unknown pack "kueu"; did you mean "kueue"?`.
func Unknown(what, name string, known []string) error {
	return fmt.Errorf("unknown %s %q%s", what, name, Hint(name, known))
}

// Hint starts with a semicolon and names the near miss, or else the few choices. It may be empty.
func Hint(name string, known []string) string {
	if len(known) == 0 || len(name) > 200 {
		return ""
	}
	distance := func(candidate string) int {
		a, b := strings.ToLower(name), strings.ToLower(candidate)
		if d := levenshtein.ComputeDistance(a, b); d <= 2 || len(a) < 3 || !strings.Contains(b, a) {
			return d
		}
		return 2
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	switch {
	case distance(nearest) <= max(2, len(name)/3):
		return fmt.Sprintf("; did you mean %q?", nearest)
	case len(known) <= maxListed:
		return "; use one of " + strings.Join(known, ", ")
	}
	return ""
}
