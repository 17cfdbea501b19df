package cluster

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/fields"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/decode"
)

// feedKey is what makes one request. Needs with the same key share a feed.
type feedKey struct {
	endpoint
	namespace, labels, fields string
	// name is set for a single object that is fetched instead of listed.
	name   string
	polled bool
}

func keyOf(at endpoint, need audit.Need) feedKey {
	key := feedKey{endpoint: at, polled: need.Input.Access != audit.Watch || !at.watchable}
	if at.namespaced {
		key.namespace = need.Focus.Namespace
	}
	var labelTerms, fieldTerms []string
	if need.Input.Labels != nil {
		labelTerms = append(labelTerms, need.Input.Labels.String())
	}
	if need.Focus.Labels != "" {
		labelTerms = append(labelTerms, need.Focus.Labels)
	}
	if need.Input.Fields != nil {
		fieldTerms = append(fieldTerms, need.Input.Fields.String())
	}
	if need.Input.Access == audit.PollGet {
		key.name = need.Focus.Name
	} else if need.Focus.Name != "" {
		fieldTerms = append(fieldTerms, fields.OneTermEqualSelector("metadata.name", need.Focus.Name).String())
	}
	key.labels, key.fields = strings.Join(labelTerms, ","), strings.Join(fieldTerms, ",")
	return key
}

// locate finds the request that fills a sink. If the resource is provably absent, it empties the sink instead.
func (s *Source) locate(k *sink) (_ feedKey, served bool) {
	if s.catalog == nil {
		return feedKey{}, false
	}
	var at *endpoint
	if at, k.problem = s.catalog.resolve(k.need.Input.Resource); at != nil {
		if key := keyOf(*at, k.need); key.possible() {
			k.absent = false
			return key, true
		}
	}
	if k.problem == nil && !k.absent {
		s.notify(k.table.Replace(nil) && k.wanted)
		k.filled, k.absent = true, true
	}
	k.feed = nil
	return feedKey{}, false
}

// reconcile starts and stops feeds until there is one for each request that some sink needs.
func (s *Source) reconcile() {
	wanted := map[feedKey][]*sink{}
	for _, k := range s.sinks {
		if key, served := s.locate(k); served {
			wanted[key] = append(wanted[key], k)
		}
	}
	for key, f := range s.feeds {
		if wanted[key] == nil {
			f.stop()
			f.contact.stopGrace()
			delete(s.feeds, key)
		}
	}
	for key, sinks := range wanted {
		running := s.feeds[key]
		if running == nil || running.outdated || slices.ContainsFunc(sinks, func(k *sink) bool { return k.feed != running }) {
			s.feeds[key] = s.startFeed(key, sinks, running)
		}
	}
	s.publishHealth()
}

// startOver lists everything anew after the server was out of reach, and trusts nothing until then.
// A watch may be stuck without knowing it, and a feed that does know may be in a long wait.
func (s *Source) startOver() {
	s.client.closeIdle()
	for _, f := range s.feeds {
		if f.outdated = true; f.contact.health == audit.Healthy {
			f.contact.health = s.discovery.health
		}
	}
}

// detail is how much of each object a feed asks for, and in which encoding.
type detail int

const (
	metadataOnly detail = iota
	fullProtobuf
	fullJSON
)

func detailFor(t *audit.Type, input *audit.Declaration) detail {
	switch {
	case decode.CheckProtobuf(t, input) != nil:
		return fullJSON
	case decode.MetadataOnly(input):
		return metadataOnly
	}
	return fullProtobuf
}

// guesses adds the inputs that a feed can fill at no further cost to the server. Rules come to their inputs in
// stages, and one that came late would otherwise cost a second list. The engine's next settled pass drops the rest.
func (s *Source) guesses(f *feed) (sinks []*sink) {
	for _, input := range s.options.Inputs {
		need := audit.Need{Input: input}
		if s.sinks[need] != nil || input.Resource.Group != f.group || input.Resource.Plural != f.plural {
			continue
		}
		if at, _ := s.catalog.resolve(input.Resource); at != nil && keyOf(*at, need) == f.feedKey && detailFor(f.objectType, input) <= f.detail {
			sinks = append(sinks, s.addSink(need))
		}
	}
	return sinks
}
