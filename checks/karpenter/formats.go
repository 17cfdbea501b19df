package karpenter

import (
	"iter"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// hostOf returns the host name of a URL, or "" if the text is none.
func hostOf(text string) string {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme == "" {
		return ""
	}
	return parsed.Hostname()
}

func isURL(text string) bool { return hostOf(text) != "" }

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

const dashedGUID = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var (
	isGUID     = regexp.MustCompile(`(?i)^((urn:uuid:)?` + dashedGUID + `|\{` + dashedGUID + `\}|[0-9a-f]{32})$`).MatchString
	isUsername = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9_]{0,31}$`).MatchString
)

// In these forms, a part in angle brackets stands for any name.
const (
	subnetForm        = "/subscriptions/<id>/resourceGroups/<group>/providers/Microsoft.Network/virtualNetworks/<network>/subnets/<name>"
	encryptionSetForm = "/subscriptions/<id>/resourceGroups/<group>/providers/Microsoft.Compute/diskEncryptionSets/<name>"
)

func hasForm(parts []string, form string) bool {
	return slices.EqualFunc(parts, strings.Split(form, "/"), func(part, want string) bool {
		return strings.HasPrefix(want, "<") || strings.EqualFold(part, want)
	})
}

func isSubnetID(id string) bool { return hasForm(strings.Split(id, "/"), subnetForm) }

// isEncryptionSetID, if lenient, overlooks spaces around parts, and doubled or trailing slashes.
func isEncryptionSetID(id string, lenient bool) bool {
	parts := strings.Split(id, "/")
	kept := parts[:1]
	for _, part := range parts[1:] {
		if lenient {
			part = strings.TrimSpace(part)
		}
		if part != "" {
			kept = append(kept, part)
		} else if !lenient {
			return false
		}
	}
	return hasForm(kept, encryptionSetForm)
}

type pair struct {
	key, value string
	complete   bool // it has an equals sign
}

// pairs reads a list such as "a=1, b=2".
func pairs(list string) iter.Seq[pair] {
	return func(yield func(pair) bool) {
		for piece := range strings.SplitSeq(list, ",") {
			key, value, complete := strings.Cut(piece, "=")
			if piece != "" && !yield(pair{strings.TrimSpace(key), strings.TrimSpace(value), complete}) {
				return
			}
		}
	}
}
