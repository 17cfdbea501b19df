package karmada

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"upgrade-auditor/audit"
)

const (
	overrideDocs       = docs + "userguide/scheduling/override-policy"
	overridersPath     = "spec.overrideRules[].overriders"
	maxAnnotationBytes = 256 << 10
)

var overrideMixedForms = audit.Rule{
	ID:      "karmada.override.mixed-forms",
	Impact:  audit.Blocking,
	Summary: "An override policy mixes overrideRules with the older top-level form.",
	Why: "spec.overrideRules is present (in a ClusterOverridePolicy, even as an empty list) beside spec.targetCluster, " +
		"or beside a spec.overriders that has any overrider other than a fieldOverrider." + rejection,
	Fix:    "Move spec.targetCluster and spec.overriders into an entry of spec.overrideRules.",
	Source: overrideDocs,
	Inputs: overrideInputs,
	Check: forOverrides(func(c *audit.Context, o *override) {
		if o.Rules != nil && o.TargetCluster != nil {
			report(c, o.Object, at("spec.targetCluster"), "is set beside spec.overrideRules")
		}
		if o.Rules != nil && o.Overriders.hasClassic() {
			report(c, o.Object, at("spec.overriders"), "is set beside spec.overrideRules")
		}
	}),
}

var overrideMetadata = audit.Rule{
	ID:      "karmada.override.metadata",
	Impact:  audit.Blocking,
	Summary: "An override has labels or annotations that are not valid.",
	Why: "In spec.overrideRules, whatever the operator, a labelsOverrider has a key or value that a label cannot have, or an annotationsOverrider has a key " +
		"that in lower case is no label key, or more than 256 KiB of keys and values. From 1.12 each entry of either list, in spec.overriders too, needs a value." + rejection,
	Fix:    "Correct the map in the entry's value.",
	Source: validationSource,
	Inputs: overrideInputs,
	Check: forOverrides(func(c *audit.Context, o *override) {
		needValues(c, o.Object, at("spec.overriders"), &o.Overriders)
		for i := range o.Rules {
			overriders := &o.Rules[i].Overriders
			needValues(c, o.Object, at(overridersPath, i), overriders)
			for n, entry := range overriders.Labels {
				judgeLabels(c, o.Object, at(overridersPath+".labelsOverrider[].value", i, n), entry.Value)
			}
			for n, entry := range overriders.Annotations {
				judgeAnnotations(c, o.Object, at(overridersPath+".annotationsOverrider[].value", i, n), entry.Value)
			}
		}
	}),
}

func needValues(c *audit.Context, object *audit.Object, where path, o *overriders) {
	need := func(pattern string, entries []mapOverrider) {
		for i, entry := range entries {
			if entry.Value == nil && c.Target.AtLeast(1, 12) {
				report(c, object, where.then(pattern, i), "is not set")
			}
		}
	}
	need(".labelsOverrider[].value", o.Labels)
	need(".annotationsOverrider[].value", o.Annotations)
}

func judgeLabels(c *audit.Context, object *audit.Object, where path, labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if !isLabelKey(key) {
			report(c, object, where, "has the key %q, which is not a label key", key)
		}
		if len(content.IsLabelValue(labels[key])) > 0 {
			report(c, object, where, "gives %q the value %q, which is not a label value", key, labels[key])
		}
	}
}

func judgeAnnotations(c *audit.Context, object *audit.Object, where path, annotations map[string]string) {
	size := 0
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		size += len(key) + len(annotations[key])
		if !isLabelKey(strings.ToLower(key)) {
			report(c, object, where, "has the key %q, which is not an annotation key", key)
		}
	}
	if size > maxAnnotationBytes {
		report(c, object, where, "has %d bytes, more than %d", size, maxAnnotationBytes)
	}
}

var overrideImagePath = audit.Rule{
	ID:      "karmada.override.image-path",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 6),
	Summary: "An image override's predicate path is not a JSON pointer.",
	Why:     "An imageOverrider in spec.overrideRules has a predicate whose path does not begin with a slash. From 1.12 an empty path is allowed." + rejection,
	Fix:     "Write a JSON pointer, such as /spec/template/spec/containers/0/image.",
	Source:  overrideDocs,
	Inputs:  overrideInputs,
	Check: forOverrides(func(c *audit.Context, o *override) {
		for i := range o.Rules {
			for n, image := range o.Rules[i].Overriders.Image {
				if p := image.Predicate; p != nil && (!isPointer(p.Path) || p.Path == "" && c.Target.Below(1, 12)) {
					report(c, o.Object, at(overridersPath+".imageOverrider[].predicate.path", i, n), notPointer, p.Path)
				}
			}
		}
	}),
}

const notPointer = "is %q, which does not begin with a slash"

var overrideFieldOverrider = audit.Rule{
	ID:      "karmada.override.field-overrider",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 12),
	Summary: "A fieldOverrider is not valid.",
	Why: "A fieldOverrider in spec.overrideRules has both json and yaml operations (from 1.18: or neither), a fieldPath or subPath that is not a JSON pointer, " +
		"an add or replace without a value, or a remove with one. Anything but null is a value." + rejection,
	Fix:    "Keep one list of operations, and correct its paths and values.",
	Source: overrideDocs,
	Inputs: overrideInputs,
	Check: forOverrides(func(c *audit.Context, o *override) {
		const fieldPath = overridersPath + ".fieldOverrider[]"
		for i := range o.Rules {
			for n, field := range o.Rules[i].Overriders.Fields {
				if len(field.JSON) > 0 && len(field.YAML) > 0 {
					report(c, o.Object, at(fieldPath, i, n), "has both json and yaml operations")
				}
				if len(field.JSON)+len(field.YAML) == 0 && c.Target.AtLeast(1, 18) {
					report(c, o.Object, at(fieldPath, i, n), "has neither json nor yaml operations")
				}
				if !isPointer(field.FieldPath) {
					report(c, o.Object, at(fieldPath+".fieldPath", i, n), notPointer, field.FieldPath)
				}
				judgeOperations(c, o.Object, at(fieldPath+".json", i, n), field.JSON)
				judgeOperations(c, o.Object, at(fieldPath+".yaml", i, n), field.YAML)
			}
		}
	}),
}

func judgeOperations(c *audit.Context, object *audit.Object, where path, operations []operation) {
	for i, op := range operations {
		if !isPointer(op.SubPath) {
			report(c, object, where.then("[].subPath", i), notPointer, op.SubPath)
		}
		switch {
		case op.Value == nil && (op.Operator == "add" || op.Operator == "replace"):
			report(c, object, where.then("[].value", i), "is not set, but the operator %q needs one", op.Operator)
		case op.Value != nil && op.Operator == "remove":
			report(c, object, where.then("[].value", i), "is set, but the operator %q takes none", op.Operator)
		}
	}
}
