package kubernetes

import "upgrade-auditor/audit"

const deprecationGuide = "https://kubernetes.io/docs/reference/using-api/deprecation-guide/"

// datedObject is an object in a file whose own type is in the table of removals.
type datedObject struct {
	*audit.Object
	removal *removal
	stored  bool
}

var datedObjects = audit.Metadata(audit.AnyFileObject, func(m *audit.Meta) *datedObject {
	r := removalOf(m.APIVersion, m.Kind)
	if r == nil {
		return nil
	}
	return &datedObject{m.Object, r, m.Stored()}
})

var manifestVersion = audit.Rule{
	ID:      "kubernetes.api.manifest-version",
	Impact:  audit.Blocking,
	When:    "files are audited",
	Summary: "A file uses an API version that the target removes or deprecates.",
	Why: "A manifest cannot be applied once its own apiVersion and kind are removed, which is blocking; a deprecation is advisory. " +
		"An object with a uid or resourceVersion shows only the version that its reader asked for, so it counts only if " +
		"the installed version has removed that already. References to other objects do not count.",
	Fix:    "Convert the file to the version that the finding names.",
	Source: deprecationGuide,
	Inputs: audit.Inputs{datedObjects},
	Check:  checkManifestVersions,
}

func checkManifestVersions(c *audit.Context) {
	if c.Scope() == audit.ScopeCluster {
		c.Skip("it judges files; a cluster gives its objects in any version that it serves")
		return
	}
	datedObjects.Each(c, func(o *datedObject) {
		switch r := o.removal; {
		case o.stored && !r.removed.reachedBy(c.Installed):
		case r.removed.reachedBy(c.Target):
			c.Report(o.Object, "apiVersion", "it is written in %s", r.fate())
		case r.deprecated.reachedBy(c.Target):
			c.ReportAs(audit.Advisory, o.Object, "apiVersion", "it is written in %s; it is deprecated from %s", r.fate(), r.deprecated)
		}
	})
}

// strandedKind is one kind of a row whose stored objects do not carry over.
type strandedKind struct {
	*removal
	objects audit.Input[audit.Object]
}

var strandedKinds, strandedInputs = func() (all []strandedKind, inputs audit.Inputs) {
	for _, r := range removals {
		if !r.is(stranded) {
			continue
		}
		group, version := r.groupVersion()
		for _, kind := range r.kinds {
			objects := audit.Names(audit.API(group, kind, pluralOf(kind), version).Exactly()).If((*audit.Meta).Stored)
			all, inputs = append(all, strandedKind{r, objects}), append(inputs, objects)
		}
	}
	return all, inputs
}()

var strandedObject = audit.Rule{
	ID:      "kubernetes.api.stranded-object",
	Impact:  audit.Blocking,
	Summary: "A stored object has a type that the upgrade removes without carrying it over.",
	Why: "Most objects outlive the removal of an API version, as another version serves them. PodSecurityPolicies and some alpha types do not: " +
		"after the upgrade they have no effect, and can be neither read nor deleted.",
	Fix:    "Replace the object, and delete it before the upgrade.",
	Source: deprecationGuide,
	Inputs: strandedInputs,
	Check: func(c *audit.Context) {
		if !c.NeedInstalled() {
			return
		}
		for _, kind := range strandedKinds {
			if kind.removed.inWindow(c) {
				kind.objects.Each(c, func(object *audit.Object) {
					c.Report(object, "apiVersion", "it does not carry over from %s", kind.fate())
				})
			}
		}
	},
}
