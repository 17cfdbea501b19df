package files

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/decode"
)

// worker reduces objects, and keeps the rows until the Source is made.
type worker struct {
	loader  *Loader
	doc     *decode.JSON
	holders map[*audit.Type]readers
	rows    map[*audit.Declaration][]audit.Row
	groups  map[string]bool
	yaml    converter
}

func newWorker(l *Loader) *worker {
	return &worker{
		loader: l, doc: decode.NewJSON(l.teamLabel),
		holders: map[*audit.Type]readers{}, rows: map[*audit.Declaration][]audit.Row{}, groups: map[string]bool{},
	}
}

// object is a value that may be a Kubernetes object, with the type that it has or that its list implies.
type object struct {
	*decode.Raw
	apiVersion, kind string
}

var errTemplate = errors.New("this looks like an unrendered template: render it first, or leave it out with --exclude")

func (w *worker) reduce(f *file, o object) {
	if o.apiVersion == "" || o.kind == "" {
		// Other tools' files have one of these keys, but only a damaged object has metadata beside it.
		if o.Has("metadata") && (o.Has("apiVersion") || o.Has("kind")) {
			f.fail(o.Line, errors.New("an object lacks its apiVersion or its kind"))
		}
		return
	}
	if o.apiVersion == "v1" && o.kind == "Status" && o.String("status") == "Failure" {
		f.fail(o.Line, errors.New("this is an API server's error, saved in place of the objects that were asked for"))
		return
	}
	t := w.doc.Type(o.apiVersion, o.kind)
	broken := w.doc.Load(o.Raw, t)
	meta := w.doc.Meta()
	if strings.Contains(o.apiVersion+o.kind+meta.Namespace+meta.Name, "{{") {
		f.fail(o.Line, errTemplate)
		return
	}
	origin := &audit.Origin{File: f.name, Line: o.Line}
	if meta.Origin != nil {
		origin.Team = meta.Origin.Team
	}
	meta.Origin = origin

	inputs, err := w.inputsOf(t)
	if err != nil && meta.Name != "" {
		f.fail(o.Line, err)
		return
	}
	if meta.Name == "" && slices.ContainsFunc(inputs, func(in *audit.Declaration) bool { return !in.Resource.Is(audit.AnyFileObject) }) {
		f.fail(o.Line, fmt.Errorf("a %s has no metadata.name; is the file cut off?", o.kind))
		return
	}
	// Without a name it is some program's configuration, such as a Kustomization, and counts only if a rule wants it.
	if kept := w.keep(inputs, broken); kept || meta.Name != "" {
		f.count(1, false)
		w.loader.Progress.Add(1)
	}
	if audit.CRDs.Holds(t) {
		w.groups[w.doc.Get("spec.group")] = true
	}
}

// readers is what a worker has learnt of one type.
type readers struct {
	inputs   []*audit.Declaration
	misspelt error
}

func (w *worker) inputsOf(t *audit.Type) ([]*audit.Declaration, error) {
	r, known := w.holders[t]
	if !known {
		r.inputs = slices.DeleteFunc(slices.Clone(w.loader.inputs), func(in *audit.Declaration) bool { return !in.Resource.Holds(t) })
		r.misspelt = checkSpelling(t, w.loader.inputs)
		w.holders[t], w.groups[t.Group] = r, true
	}
	return r.inputs, r.misspelt
}

var typePattern = regexp.MustCompile(`^([a-z0-9.-]+/)?[a-z0-9.-]+ [A-Za-z][A-Za-z0-9-]*$`)

// checkSpelling catches a type that no server would accept, and that would otherwise pass as one that no rule reads.
func checkSpelling(t *audit.Type, inputs []*audit.Declaration) error {
	if !typePattern.MatchString(t.APIVersion + " " + t.Kind) {
		return fmt.Errorf("apiVersion %q and kind %q are not those of any Kubernetes object", t.APIVersion, t.Kind)
	}
	for _, in := range inputs {
		if r := in.Resource; r.Group == t.Group && r.Kind != t.Kind && strings.EqualFold(r.Kind, t.Kind) {
			return fmt.Errorf("kind %q must be spelt %s", t.Kind, r.Kind)
		}
	}
	return nil
}

func (w *worker) keep(inputs []*audit.Declaration, broken error) (kept bool) {
	meta := w.doc.Meta()
	for _, input := range inputs {
		var row audit.Row
		switch {
		case input.Labels != nil && !input.Labels.Matches(meta.Labels), input.Fields != nil && !input.Fields.Matches(w.doc):
		case broken != nil && !input.Resource.Is(audit.AnyFileObject):
			row = audit.Undecodable(meta.Object, broken)
		default:
			row = input.Reduce(w.doc)
		}
		if row.Fact != nil {
			w.rows[input], kept = append(w.rows[input], row), true
		}
	}
	return kept
}
