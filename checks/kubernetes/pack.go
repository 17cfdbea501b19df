// Package kubernetes holds the rules for what stalls or breaks an upgrade of the cluster itself.
package kubernetes

import "upgrade-auditor/audit"

var Pack = &audit.Pack{
	Name:        "kubernetes",
	Title:       "Kubernetes",
	Known:       audit.Minors(1, 16, 38),
	ExactTarget: true,
	NextMinor:   true,
	Detect: func(c *audit.Context) audit.Installation {
		return audit.Installation{Present: true, Version: c.ServerVersion()}
	},
	Rules: []audit.Rule{
		manifestVersion, removedWriter, removedRequests, helmRelease, strandedObject,
		unsupportedPath, kubeletSkew, kubeProxySkew, containerRuntime, cgroupV1, nodeNotReady, notUpgradeable,
		budgetBlocks, budgetOverlap,
		webhookNoBackend, webhookBlocksRecovery, conversionNoBackend, storedVersion, apiServiceUnavailable,
		removedPlugin, csiDriverMissing, ambiguousIP, deprecatedField,
	},
}

// minor is a release 1.x. Zero stands for one that never comes, or is not known.
type minor int

func (m minor) String() string { return audit.V(1, int(m)).String() }

// reachedBy reports whether a version is this release or a later one.
func (m minor) reachedBy(v audit.Version) bool { return m != 0 && v.AtLeast(1, int(m)) }

// inWindow reports whether the upgrade is the one that brings this release.
func (m minor) inWindow(c *audit.Context) bool {
	return m.reachedBy(c.Target) && !m.reachedBy(c.Installed)
}
