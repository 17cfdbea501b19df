package audit

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// Version is a minor release. The zero value means "not known".
type Version struct{ Major, Minor int }

var versionPattern = regexp.MustCompile(`^v?((\d{1,6})\.(\d{1,6})(?:\.\d+)?)(?:[-+].*)?$`)

// ParseVersion reads X.Y. It accepts and ignores a leading v, a patch number and a suffix.
func ParseVersion(text string) (Version, error) {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return Version{}, fmt.Errorf("%q is not a version such as 1.34 or v0.10.1", text)
	}
	major, _ := strconv.Atoi(match[2])
	minor, _ := strconv.Atoi(match[3])
	return Version{major, minor}, nil
}

// releaseOf returns the X.Y[.Z] in text, or "" if it is no version.
func releaseOf(text string) string {
	if match := versionPattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// V is the version major.minor.
func V(major, minor int) Version { return Version{major, minor} }

// Minors lists major.first through major.last.
func Minors(major, first, last int) []Version {
	var versions []Version
	for minor := first; minor <= last; minor++ {
		versions = append(versions, Version{major, minor})
	}
	return versions
}

func (v Version) IsZero() bool { return v == Version{} }

func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor))
}

func (v Version) AtLeast(major, minor int) bool {
	return v.Major > major || v.Major == major && v.Minor >= minor
}

func (v Version) Below(major, minor int) bool { return !v.AtLeast(major, minor) }

func (v Version) String() string {
	if v.IsZero() {
		return ""
	}
	return fmt.Sprintf("%d.%d", v.Major, v.Minor)
}

// Range is a span of versions, ends included. A zero end is open, so the zero Range holds every version.
type Range struct{ First, Last Version }

// From is major.minor and everything after it.
func From(major, minor int) Range { return Range{First: Version{major, minor}} }

// Through is everything up to and including major.minor.
func Through(major, minor int) Range { return Range{Last: Version{major, minor}} }

// Through ends the range at major.minor.
func (r Range) Through(major, minor int) Range { return Range{r.First, Version{major, minor}} }

func (r Range) Contains(v Version) bool {
	return v.Compare(r.First) >= 0 && (r.Last.IsZero() || v.Compare(r.Last) <= 0)
}

func (r Range) String() string {
	switch {
	case r == Range{}:
		return "all"
	case r.Last.IsZero():
		return r.First.String() + " and later"
	case r.First.IsZero():
		return "up to " + r.Last.String()
	case r.First == r.Last:
		return r.First.String()
	}
	return r.First.String() + " to " + r.Last.String()
}
