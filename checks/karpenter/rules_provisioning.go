package karpenter

import (
	"maps"
	"slices"
	"strings"

	"upgrade-auditor/audit"
)

const (
	batchMode    = "aksmachineapiheaderbatch"
	maxBatchSize = 50
)

// machineModes are the provision modes of a version that go through the AKS machine API.
func machineModes(target audit.Version) []string {
	switch {
	case target.AtLeast(1, 12):
		return []string{"aksmachineapi", batchMode}
	case target.AtLeast(1, 7):
		return []string{"aksmachineapi"}
	}
	return nil
}

func (in *inspection) machineMode() truth {
	modes := machineModes(in.target)
	return certainly(modes != nil).and(in.option("provision-mode").oneOf(modes...))
}

var provisionMode = audit.Rule{
	ID:      "karpenter-azure.options.provision-mode",
	Impact:  audit.Blocking,
	Summary: "The controller's provision mode is unknown, or lacks what it needs.",
	Why: "provision-mode is not aksscriptless, bootstrappingclient, aksmachineapi (from 1.7) or " + batchMode + " (from 1.12). bootstrappingclient needs " +
		"nodebootstrapping-server-url, and the two machine modes need aks-machines-pool-name and use-sig. The batch mode needs a batch size from 1 to 50, " +
		"times that are not negative, and a maximum time of at least the idle time." + exits,
	Fix:    "Set what the finding names, or choose another mode.",
	Source: optionsSource,
	Inputs: processInputs,
	Check: inspecting(func(in *inspection) {
		mode := in.needOneOf("provision-mode", append([]string{"aksscriptless", "bootstrappingclient"}, machineModes(in.target)...)...)
		server := in.option("nodebootstrapping-server-url")
		in.fault(server, mode.oneOf("bootstrappingclient").and(server.empty()), "is required in the mode bootstrappingclient")
		pool, gallery := in.option("aks-machines-pool-name"), in.option("use-sig")
		in.fault(pool, in.machineMode().and(pool.empty()), "is required in a machine API mode")
		in.fault(gallery, in.machineMode().and(gallery.oneOf("false")), "must be true in a machine API mode")
		switch {
		case in.target.AtLeast(1, 13):
			in.judgeBatching(mode.oneOf(batchMode), "provider-batch-max-size", "provider-batch-idle-duration", "provider-batch-max-duration")
		case in.target.AtLeast(1, 12):
			in.judgeBatching(mode.oneOf(batchMode), "max-batch-size", "batch-idle-timeout-ms", "batch-max-timeout-ms")
		}
	}),
}

func (in *inspection) judgeBatching(batching truth, sizeFlag, idleFlag, maxFlag string) {
	size, idle, longest := in.option(sizeFlag), in.option(idleFlag), in.option(maxFlag)
	in.fault(size, batching.and(size.below(1)), "is below 1")
	in.fault(size, batching.and(size.below(maxBatchSize+1).not()), "is above 50")
	in.fault(idle, batching.and(idle.below(0)), "is negative")
	in.fault(longest, batching.and(longest.below(0)), "is negative")
	if idle.seen() {
		in.fault(longest, batching.and(longest.below(idle.number())), "is shorter than "+idle.name)
	}
}

var sharedGallery = audit.Rule{
	ID:      "karpenter-azure.options.shared-gallery",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 4),
	Summary: "The shared image gallery is on without the options that it needs.",
	Why: "use-sig is true, and sig-subscription-id is empty; or, outside the machine API modes, sig-access-token-server-url is not a URL; " +
		"or, at 1.4 and 1.5, sig-access-token-scope is not one." + exits,
	Fix:    "Set what the finding names, or turn use-sig off.",
	Source: optionsSource,
	Inputs: processInputs,
	Check: inspecting(func(in *inspection) {
		on := in.option("use-sig").oneOf("true")
		subscription, server := in.option("sig-subscription-id"), in.option("sig-access-token-server-url")
		in.fault(subscription, on.and(subscription.empty()), "is required with use-sig")
		in.fault(server, on.and(in.machineMode().not()).and(server.is(isURL).not()), "must be a URL with use-sig")
		if in.target.Below(1, 6) {
			scope := in.option("sig-access-token-scope")
			in.fault(scope, on.and(scope.is(isURL).not()), "must be a URL with use-sig")
		}
	}),
}

// Azure's limits on a tag.
const (
	maxTagKey   = 512
	maxTagValue = 256
	// An AKSNodeClass may have a slash in a key, but the controller's option may not.
	badInTagKey = `<>%&\?`
)

var additionalTags = audit.Rule{
	ID:      "karpenter-azure.options.additional-tags",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 6),
	Summary: "The controller's additional tags are not valid.",
	Why: "additional-tags has an entry without an equals sign; or, once flags are merged over the variable key by key, there is a key of over 512 bytes " +
		`or with one of < > % & \ ? /, a value of over 256 bytes, or two keys that differ only in case. The target's controller would exit at start.`,
	Fix:    "Write the tags as key=value,key=value within those limits.",
	Source: optionsSource,
	Inputs: processInputs,
	Check: inspecting(func(in *inspection) {
		const name = "additional-tags"
		lists := []setting{in.variable(flagsByName[name].variable())}
		for _, use := range in.flags[name] {
			lists = append(lists, in.flagSetting(name, use))
		}
		if in.unseenName != "" {
			lists = []setting{in.option(name)}
		}
		in.judgeTags(lists)
	}),
}

func (in *inspection) judgeTags(lists []setting) {
	spellings := map[string]string{}
	tooLong := map[string]setting{} // by key, until a later list replaces the value
	for _, list := range lists {
		if !list.seen() {
			in.fault(list, truth{maybe, list.name}, "")
			clear(tooLong)
			continue
		}
		for tag := range pairs(list.text) {
			if !tag.complete {
				in.fault(list, certainly(true), "has an entry without an equals sign")
				continue
			}
			earlier, repeated := spellings[strings.ToLower(tag.key)]
			spellings[strings.ToLower(tag.key)] = tag.key
			in.fault(list, certainly(repeated && earlier != tag.key), "has a key that differs from another only in case")
			in.fault(list, certainly(len(tag.key) > maxTagKey), "has a key of over 512 bytes")
			in.fault(list, certainly(strings.ContainsAny(tag.key, badInTagKey+"/")), `has a key with one of < > % & \ ? /`)
			if delete(tooLong, tag.key); len(tag.value) > maxTagValue {
				tooLong[tag.key] = list
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(tooLong)) {
		in.fault(tooLong[key], certainly(true), "has a value of over 256 bytes")
	}
}
