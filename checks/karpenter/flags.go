package karpenter

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"upgrade-auditor/audit"
)

const (
	tokenFlag                 = "kubelet-bootstrap-token"
	tokenVariable             = "KUBELET_BOOTSTRAP_TOKEN"
	nodeResourceGroupVariable = "AZURE_NODE_RESOURCE_GROUP"
)

// flag is an option of the controller in some versions.
type flag struct {
	name     string
	typ      flagType
	fallback string
	versions audit.Range
}

// flagType says what a value must be, in the words of a message.
type flagType string

const (
	text       flagType = "text"
	integer    flagType = "an integer"
	float      flagType = "a number"
	duration   flagType = "a duration"
	boolean    flagType = "a boolean"
	strictBool flagType = "true or false"
)

var (
	always  = audit.Range{}
	only112 = audit.From(1, 12).Through(1, 12)
)

var providerFlags = []flag{
	{"cluster-name", text, "", always},
	{"cluster-endpoint", text, "", always},
	{tokenFlag, text, "", always},
	{"ssh-public-key", text, "", always},
	{"vnet-subnet-id", text, "", always},
	{"node-resource-group", text, "", always},
	{"node-identities", text, "", always},
	{"network-plugin", text, "azure", always},
	{"network-plugin-mode", text, "overlay", always},
	{"network-dataplane", text, "cilium", always},
	{"network-policy", text, "", always},
	{"vm-memory-overhead-percent", float, "0.075", always},
	{"provision-mode", text, "aksscriptless", always},
	{"nodebootstrapping-server-url", text, "", always},
	{"vnet-guid", text, "", audit.From(0, 7)},
	{"sig-subscription-id", text, "", audit.From(0, 7)},
	{"use-sig", boolean, "false", audit.From(0, 7)},
	{"kubelet-identity-client-id", text, "", audit.From(1, 4)},
	{"sig-access-token-server-url", text, "", audit.From(1, 4)},
	{"sig-access-token-scope", text, "", audit.From(1, 4).Through(1, 5)},
	{"linux-admin-username", text, "azureuser", audit.From(1, 5)},
	{"additional-tags", text, "", audit.From(1, 6)},
	{"node-osdisk-diskencryptionset-id", text, "", audit.From(1, 6)},
	{"dns-service-ip", text, "", audit.From(1, 6)},
	{"enable-azure-sdk-logging", boolean, "true", audit.From(1, 6)},
	{"manage-existing-aks-machines", boolean, "false", audit.From(1, 6)},
	{"aks-machines-pool-name", text, "", audit.From(1, 7)},
	{"max-batch-size", integer, "50", only112},
	{"batch-idle-timeout-ms", integer, "1000", only112},
	{"batch-max-timeout-ms", integer, "5000", only112},
	{"provider-batch-max-size", integer, "50", audit.From(1, 13)},
	{"provider-batch-idle-duration", duration, "1s", audit.From(1, 13)},
	{"provider-batch-max-duration", duration, "5s", audit.From(1, 13)},
}

// coreFlags are those of Karpenter itself. They have a default only where a rule reads it.
var coreFlags = []flag{
	{"karpenter-service", text, "", always},
	{"log-level", text, "info", always},
	{"feature-gates", text, "", always},
	{"metrics-port", integer, "", always},
	{"health-probe-port", integer, "", always},
	{"kube-client-qps", integer, "", always},
	{"kube-client-burst", integer, "", always},
	{"memory-limit", integer, "", always},
	{"batch-max-duration", duration, "", always},
	{"batch-idle-duration", duration, "", always},
	{"enable-profiling", strictBool, "", always},
	{"leader-elect", strictBool, "", audit.Through(0, 6)},
	{"disable-webhook", strictBool, "", audit.Through(0, 7)},
	{"webhook-port", integer, "", audit.Through(0, 7)},
	{"webhook-metrics-port", integer, "", audit.Through(0, 7)},
	{"log-output-paths", text, "", audit.From(0, 7)},
	{"log-error-output-paths", text, "", audit.From(0, 7)},
	{"disable-leader-election", strictBool, "", audit.From(0, 7)},
	{"leader-election-name", text, "", audit.From(1, 4)},
	{"leader-election-namespace", text, "", audit.From(1, 4)},
	{"preference-policy", text, "Respect", audit.From(1, 4)},
	{"cpu-requests", integer, "1000", audit.From(1, 5)},
	{"min-values-policy", text, "Strict", audit.From(1, 6)},
	{"disable-cluster-state-observability", strictBool, "", audit.From(1, 7)},
	{"ignore-dra-requests", strictBool, "", audit.From(1, 7)},
	{"disable-controller-warmup", strictBool, "", audit.From(1, 10)},
}

// flagsByName holds the flags of all versions.
var flagsByName = func() map[string]flag {
	byName := map[string]flag{}
	for _, f := range slices.Concat(providerFlags, coreFlags) {
		byName[f.name] = f
	}
	return byName
}()

func (f flag) variable() string {
	if f.name == "node-resource-group" {
		return nodeResourceGroupVariable
	}
	return strings.ToUpper(strings.ReplaceAll(f.name, "-", "_"))
}

// Integers are decimal in a variable, and in a flag take a prefix such as 0x.
const (
	variableBase = 10
	flagBase     = 0
)

// parse returns the value in one spelling: decimal for an integer, nanoseconds for a duration, true or false for a boolean.
func (t flagType) parse(raw string, base int) (canonical string, ok bool) {
	switch t {
	case integer:
		n, err := strconv.ParseInt(raw, base, 64)
		return strconv.FormatInt(n, 10), err == nil
	case float:
		_, err := strconv.ParseFloat(raw, 64)
		return raw, err == nil
	case duration:
		d, err := time.ParseDuration(raw)
		return strconv.FormatInt(d.Nanoseconds(), 10), err == nil
	case boolean:
		b, err := strconv.ParseBool(raw)
		return strconv.FormatBool(b), err == nil
	case strictBool:
		return raw, raw == "true" || raw == "false"
	}
	return raw, true
}
