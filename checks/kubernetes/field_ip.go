package kubernetes

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"upgrade-auditor/audit"
)

// strictIPs is the release that refuses ambiguous addresses, and deprecates externalIPs.
const strictIPs = 36

var addressUsers = append(remarkInputs{networkPolicies, services}, podSpecs...)

var ambiguousIP = audit.Rule{
	ID:      "kubernetes.field.ambiguous-ip",
	Impact:  audit.Blocking,
	Targets: audit.From(1, strictIPs),
	Summary: "An IP address or CIDR is written in a form that 1.36 refuses.",
	Why: "1.36 refuses leading zeros, IPv4-mapped IPv6 addresses and CIDRs with host bits set. This covers a NetworkPolicy's ipBlocks, a Service's " +
		"externalIPs and loadBalancerSourceRanges, and a pod spec's hostAliases and nameservers. A stored NetworkPolicy or Service may keep " +
		"its value, which is advisory. Manifests are blocking, and so are all pod specs, as their replacement Pods are refused. " + podSpecsText,
	Fix:    "Write the plain form, such as 10.1.2.0/24.",
	Source: "https://github.com/kubernetes/enhancements/tree/master/keps/sig-network/4858-ip-cidr-validation",
	Inputs: addressUsers.inputs(),
	Check: func(c *audit.Context) {
		addressUsers.each(c, func(r *remarks) {
			for _, problem := range r.ambiguousIPs {
				c.Add(r.Object, problem)
			}
		})
	},
}

// addressValidator is the API server's own test of an IP or a CIDR.
type addressValidator func(path *field.Path, value string, strict bool, validOld []string) field.ErrorList

var (
	asIP   addressValidator = validation.IsValidIPForLegacyField
	asCIDR addressValidator = validation.IsValidCIDRForLegacyField
)

// noteAddresses records the values that are accepted so far, but not under strict validation.
func (r *remarks) noteAddresses(impact audit.Impact, path string, validate addressValidator, values ...string) {
	for _, value := range values {
		if refusals := validate(nil, value, true, nil); len(refusals) > 0 && len(validate(nil, value, false, nil)) == 0 {
			message := fmt.Sprintf("1.36 refuses %q, which %s", value, refusals[0].Detail)
			r.ambiguousIPs = append(r.ambiguousIPs, audit.Problem{Impact: impact, Field: path, Message: message})
		}
	}
}

func (r *remarks) notePodIPs(path string, spec *podSpec) {
	for _, alias := range spec.HostAliases {
		r.noteAddresses(audit.Blocking, path+"spec.hostAliases", asIP, alias.IP)
	}
	for _, server := range spec.DNSConfig.Nameservers {
		r.noteAddresses(audit.Blocking, path+"spec.dnsConfig.nameservers", asIP, server)
	}
}

// blockingUnlessStored is the impact of a value that an existing object may keep.
func blockingUnlessStored(m *audit.Meta) audit.Impact {
	if m.Stored() {
		return audit.Advisory
	}
	return audit.Blocking
}

type policyPeer struct {
	IPBlock struct {
		CIDR   string   `json:"cidr"`
		Except []string `json:"except"`
	} `json:"ipBlock"`
}

type networkPolicyBody struct {
	Spec struct {
		Ingress []struct {
			From []policyPeer `json:"from"`
		} `json:"ingress"`
		Egress []struct {
			To []policyPeer `json:"to"`
		} `json:"egress"`
	} `json:"spec"`
}

var networkPolicies = audit.Body(audit.API("networking.k8s.io", "NetworkPolicy", "networkpolicies", "v1"), func(m *audit.Meta, body *networkPolicyBody) *remarks {
	r := remarks{Object: m.Object}
	note := func(pathFormat string, rule int, peers []policyPeer) {
		for i, peer := range peers {
			if block := peer.IPBlock; block.CIDR != "" {
				r.noteAddresses(blockingUnlessStored(m), fmt.Sprintf(pathFormat, rule, i), asCIDR, slices.Insert(block.Except, 0, block.CIDR)...)
			}
		}
	}
	for i, rule := range body.Spec.Ingress {
		note("spec.ingress[%d].from[%d].ipBlock", i, rule.From)
	}
	for i, rule := range body.Spec.Egress {
		note("spec.egress[%d].to[%d].ipBlock", i, rule.To)
	}
	return r.orNil()
})

type serviceBody struct {
	Spec struct {
		Type         string   `json:"type"`
		ClusterIP    string   `json:"clusterIP"`
		ExternalIPs  []string `json:"externalIPs"`
		SourceRanges []string `json:"loadBalancerSourceRanges"`
	} `json:"spec"`
}

var services = audit.Body(serviceResource, func(m *audit.Meta, body *serviceBody) *remarks {
	r, spec := remarks{Object: m.Object}, &body.Spec
	r.noteAddresses(blockingUnlessStored(m), "spec.externalIPs", asIP, spec.ExternalIPs...)
	for _, sourceRange := range spec.SourceRanges {
		r.noteAddresses(blockingUnlessStored(m), "spec.loadBalancerSourceRanges", asCIDR, strings.TrimSpace(sourceRange))
	}
	if len(spec.ExternalIPs) > 0 && spec.ClusterIP != "None" && spec.Type != "ExternalName" {
		r.deprecate(strictIPs, "spec.externalIPs", "externalIPs", "a load balancer")
	}
	return r.orNil()
})
