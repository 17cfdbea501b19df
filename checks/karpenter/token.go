package karpenter

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxShownBytes = 256
	// minTokenPart is the length of a token's id. Anything shorter is in a token only by chance.
	minTokenPart = 6
)

// credential matches the secret half of a bootstrap token, and the parts of a URL that can hold a password.
var credential = regexp.MustCompile(`\.[a-z0-9]{16}|[@?]`)

// describe names a setting, with its value if that is safe to print.
func (p process) describe(s setting) string {
	if s.written == "" || len(s.written) > maxShownBytes || p.mayHoldToken(s.written) {
		return s.name
	}
	return s.name + "=" + strconv.Quote(s.written)
}

// mayHoldToken reports whether a text looks like a credential, holds the bootstrap token, or is a part of it.
func (p process) mayHoldToken(text string) bool {
	overlaps := func(token value) bool {
		return token.text != "" && strings.Contains(text, token.text) || len(text) >= minTokenPart && strings.Contains(token.text, text)
	}
	return credential.MatchString(text) || overlaps(p.env.get(tokenVariable)) || slices.ContainsFunc(p.flags[tokenFlag], overlaps)
}
