package odh

import "upgrade-auditor/audit"

var llamaStacks = audit.Names(audit.API("llamastack.io", "LlamaStackDistribution", "llamastackdistributions", "v1alpha1"))

var llamaStackConfig = when(from2To3, isManaged("llamastackoperator"))(audit.Rule{
	ID:      "odh.workloads.llamastack.config",
	Impact:  audit.Blocking,
	Summary: "A LlamaStackDistribution does not survive the move to 3.x.",
	Why:     "No LlamaStackDistribution of 2.x can be upgraded in place, and its data is lost.",
	Fix:     "Archive its data, delete it, and recreate it after the upgrade.",
	Source:  workloadsSource,
	Inputs:  audit.Inputs{llamaStacks},
	Check:   reportEach(llamaStacks, "", "it cannot be carried over to 3.x, and its data will be lost"),
})

var llamaStackMigration = when(reaching(audit.V(3, 5)), isManaged("llamastackoperator"))(audit.Rule{
	ID:      "odh.workloads.llamastack.migration",
	Impact:  audit.Blocking,
	Summary: "A LlamaStackDistribution must become an OGXServer in 3.5.",
	Why:     "OGX replaces Llama Stack in 3.5, and nothing converts a LlamaStackDistribution.",
	Fix:     "Back it up, and recreate it as an OGXServer.",
	Source:  workloadsSource,
	Inputs:  audit.Inputs{llamaStacks},
	Check:   reportEach(llamaStacks, "", "3.5 replaces it with OGXServer, and does not convert it"),
})

type ogxServerBody struct {
	Spec struct {
		Network struct {
			ExternalAccess struct {
				Enabled  bool   `json:"enabled"`
				Hostname string `json:"hostname"`
				TLS      struct {
					SecretName string `json:"secretName"`
				} `json:"tls"`
			} `json:"externalAccess"`
		} `json:"network"`
	} `json:"spec"`
}

var exposedOGXServers = audit.Body(audit.API("ogx.io", "OGXServer", "ogxservers", "v1beta1"), func(m *audit.Meta, body *ogxServerBody) *audit.Object {
	access := body.Spec.Network.ExternalAccess
	return keepIf(access.Enabled && (access.Hostname == "" || access.TLS.SecretName == ""), m)
})

var ogxExternalAccess = when(reaching(audit.V(3, 6)), isManaged("ogx"))(audit.Rule{
	ID:      "odh.workloads.ogx.externalaccess-tls",
	Impact:  audit.Advisory,
	Summary: "An OGXServer is exposed without the hostname and certificate that 3.6 requires.",
	Why:     "If spec.network.externalAccess is enabled, 3.6 rejects edits of the OGXServer until both hostname and tls.secretName are set.",
	Fix:     "Turn external access off, or set both fields after the upgrade; 3.5 has no tls field.",
	Source:  workloadsSource,
	Inputs:  audit.Inputs{exposedOGXServers},
	Check:   reportEach(exposedOGXServers, "spec.network.externalAccess", "external access is enabled without both hostname and tls.secretName"),
})
