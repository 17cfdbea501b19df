package karpenter

import (
	"strconv"
	"strings"

	"upgrade-auditor/audit"
)

const (
	optionsSource = repo + "tree/main/pkg/operator/options"

	setOrRemove = "Set it to an allowed value, or remove it."
	exits       = " The target's controller would exit at start. A flag wins over its variable, and a variable set to nothing wins over the default."
)

var processInputs = audit.Inputs{processes}

var requiredMissing = audit.Rule{
	ID:      "karpenter-azure.options.required-missing",
	Impact:  audit.Blocking,
	Summary: "The controller lacks a required option.",
	Why: "cluster-name, cluster-endpoint, kubelet-bootstrap-token, ssh-public-key, vnet-subnet-id or node-resource-group is empty; before 1.4 the last must be in " +
		nodeResourceGroupVariable + ". Or ARM_SUBSCRIPTION_ID is blank, for which AZURE_SUBSCRIPTION_ID can stand in from 1.7." + exits,
	Fix:    "Set the variable that the finding names.",
	Source: optionsSource,
	Inputs: processInputs,
	Check: inspecting(func(in *inspection) {
		const missing = "is required, but empty or not set"
		for _, name := range []string{"cluster-name", "cluster-endpoint", tokenFlag, "ssh-public-key", "vnet-subnet-id"} {
			s := in.option(name)
			in.fault(s, s.empty(), missing)
		}
		if in.target.AtLeast(1, 4) {
			s := in.option("node-resource-group")
			in.fault(s, s.empty(), missing)
		} else {
			s := in.variable(nodeResourceGroupVariable)
			in.fault(s, s.blank(), missing)
		}
		subscription := in.variable("ARM_SUBSCRIPTION_ID")
		lacking := subscription.blank()
		if in.target.AtLeast(1, 7) {
			lacking = lacking.and(in.variable("AZURE_SUBSCRIPTION_ID").blank())
		}
		in.fault(subscription, lacking, missing)
	}),
}

const minEndpointHost = 33

var clusterEndpoint = audit.Rule{
	ID:      "karpenter-azure.options.cluster-endpoint",
	Impact:  audit.Blocking,
	Summary: "The controller's cluster endpoint is not usable.",
	Why:     "cluster-endpoint is not a URL with a scheme and a host name or, through 1.10, that host name is shorter than 33 bytes, which crashes the controller." + exits,
	Fix:     "Set it to the URL of the API server, with its full host name.",
	Source:  optionsSource,
	Inputs:  processInputs,
	Check: inspecting(func(in *inspection) {
		s := in.option("cluster-endpoint")
		in.fault(s, s.invalid(isURL), "is not a URL with a scheme and a host name")
		short := s.is(func(text string) bool { return isURL(text) && len(hostOf(text)) < minEndpointHost })
		in.fault(s, short.and(certainly(in.target.Below(1, 12))), "has a host name shorter than 33 bytes, which crashes versions before 1.12.1")
	}),
}

var resourceID = audit.Rule{
	ID:      "karpenter-azure.options.resource-id",
	Impact:  audit.Blocking,
	Summary: "An Azure resource ID in the controller's options is malformed.",
	Why: "vnet-subnet-id is not the full ID of a subnet or, from 1.6, node-osdisk-diskencryptionset-id is not that of a disk encryption set. " +
		"Case does not matter, and from 1.10 the latter may have doubled or trailing slashes." + exits,
	Fix:    "Set it to the resource's full ID.",
	Source: optionsSource,
	Inputs: processInputs,
	Check: inspecting(func(in *inspection) {
		subnet := in.option("vnet-subnet-id")
		in.fault(subnet, subnet.invalid(isSubnetID), "is not of the form "+subnetForm)
		if in.target.AtLeast(1, 6) {
			set := in.option("node-osdisk-diskencryptionset-id")
			in.fault(set, set.invalid(func(id string) bool { return isEncryptionSetID(id, in.target.AtLeast(1, 10)) }), "is not of the form "+encryptionSetForm)
		}
	}),
}

var guid = audit.Rule{
	ID:      "karpenter-azure.options.guid",
	Impact:  audit.Blocking,
	Targets: audit.From(0, 7),
	Summary: "An option of the controller is not a GUID.",
	Why: "vnet-guid or, from 1.7, kubelet-identity-client-id is set and is neither 8-4-4-4-12 hex digits (bare, in braces or after urn:uuid:) " +
		"nor 32 hex digits." + exits,
	Fix:    "Set it to the GUID, not the resource's name or ID.",
	Source: optionsSource,
	Inputs: processInputs,
	Check: inspecting(func(in *inspection) {
		vnet := in.option("vnet-guid")
		in.fault(vnet, vnet.invalid(isGUID), "is not a GUID")
		if in.target.AtLeast(1, 7) {
			identity := in.option("kubelet-identity-client-id")
			in.fault(identity, identity.invalid(isGUID), "is not a GUID")
		}
	}),
}

// needOneOf holds an option to a list, in which "" allows it to be empty.
func (in *inspection) needOneOf(name string, allowed ...string) setting {
	s := in.option(name)
	quoted := make([]string, len(allowed))
	for i, text := range allowed {
		quoted[i] = strconv.Quote(text)
	}
	in.fault(s, s.oneOf(allowed...).not(), "is not one of "+strings.Join(quoted, ", "))
	return s
}

var network = audit.Rule{
	ID:      "karpenter-azure.options.network",
	Impact:  audit.Blocking,
	Summary: "The controller's network options are not supported.",
	Why: "network-plugin is not azure or none; network-plugin-mode is not overlay or empty, or is not empty with the plugin none, as is so by default; " +
		"or network-dataplane is not azure, cilium or empty." + exits,
	Fix:    setOrRemove,
	Source: optionsSource,
	Inputs: processInputs,
	Check: inspecting(func(in *inspection) {
		plugin := in.needOneOf("network-plugin", "azure", "none")
		mode := in.needOneOf("network-plugin-mode", "overlay", "")
		in.fault(mode, plugin.oneOf("none").and(mode.oneOf("").not()), `must be set to "" when the network plugin is none; its default is overlay`)
		in.needOneOf("network-dataplane", "azure", "cilium", "")
	}),
}

var memoryOverhead = audit.Rule{
	ID:      "karpenter-azure.options.memory-overhead",
	Impact:  audit.Blocking,
	Summary: "The controller's VM memory overhead is negative.",
	Why:     "vm-memory-overhead-percent is below zero." + exits,
	Fix:     "Set it to a fraction such as 0.075, or remove it.",
	Source:  optionsSource,
	Inputs:  processInputs,
	Check: inspecting(func(in *inspection) {
		s := in.option("vm-memory-overhead-percent")
		in.fault(s, s.below(0), "is negative")
	}),
}

var adminUsername = audit.Rule{
	ID:      "karpenter-azure.options.admin-username",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 5),
	Summary: "The nodes' admin user name is not valid.",
	Why:     "linux-admin-username is not a letter followed by at most 31 letters, digits, hyphens and underscores." + exits,
	Fix:     setOrRemove,
	Source:  optionsSource,
	Inputs:  processInputs,
	Check: inspecting(func(in *inspection) {
		s := in.option("linux-admin-username")
		in.fault(s, s.is(isUsername).not(), "is not a letter followed by at most 31 letters, digits, hyphens and underscores")
	}),
}

var dnsServiceIP = audit.Rule{
	ID:      "karpenter-azure.options.dns-service-ip",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 6),
	Summary: "The controller's DNS service IP is not an IP address.",
	Why:     "dns-service-ip is set and is not a plain IPv4 or IPv6 address: a prefix length, a port or leading zeros fail." + exits,
	Fix:     "Set it to the address of the cluster's DNS Service, or remove it.",
	Source:  optionsSource,
	Inputs:  processInputs,
	Check: inspecting(func(in *inspection) {
		s := in.option("dns-service-ip")
		in.fault(s, s.invalid(isAddress), "is not an IP address")
	}),
}

var runtimeSetting = audit.Rule{
	ID:      "karpenter-azure.options.runtime-setting",
	Impact:  audit.Blocking,
	Summary: "A general setting of the controller is not valid.",
	Why: "log-level is not debug, info, error or empty; feature-gates is not a list of Name=boolean; from 1.4, preference-policy is not Respect or Ignore; " +
		"at 1.5 and 1.6, cpu-requests is not positive; from 1.6, min-values-policy is not Strict or BestEffort, " +
		"or ARM_CLOUD and AZURE_ENVIRONMENT_FILEPATH are both set." + exits,
	Fix:    setOrRemove,
	Source: "https://karpenter.sh/docs/reference/settings/",
	Inputs: processInputs,
	Check: inspecting(func(in *inspection) {
		in.needOneOf("log-level", "debug", "info", "error", "")
		gates := in.option("feature-gates")
		in.fault(gates, gates.invalid(isGateList), "has an entry that is not of the form Name=true or Name=false")
		if in.target.AtLeast(1, 4) {
			in.needOneOf("preference-policy", "Respect", "Ignore")
		}
		if audit.From(1, 5).Through(1, 6).Contains(in.target) {
			cpu := in.option("cpu-requests")
			in.fault(cpu, cpu.below(1), "is not positive")
		}
		if in.target.AtLeast(1, 6) {
			in.needOneOf("min-values-policy", "Strict", "BestEffort")
			cloud, file := in.variable("ARM_CLOUD"), in.variable("AZURE_ENVIRONMENT_FILEPATH")
			in.fault(cloud, cloud.blank().not().and(file.blank().not()), "is set beside "+file.name)
		}
	}),
}

func isGateList(list string) bool {
	for gate := range pairs(list) {
		if _, err := strconv.ParseBool(gate.value); err != nil {
			return false
		}
	}
	return true
}
