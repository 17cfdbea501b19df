// Package kueue holds the rules for upgrading Kueue.
package kueue

import "upgrade-auditor/audit"

const (
	group = "kueue.x-k8s.io"
	docs  = "https://kueue.sigs.k8s.io/docs/"
	repo  = "https://github.com/kubernetes-sigs/kueue/"
)

// Pack judges jobs, queues, stored versions and the controller's settings.
var Pack = &audit.Pack{
	Name:   "kueue",
	Title:  "Kueue",
	Known:  audit.Minors(0, 3, 19),
	Inputs: audit.Inputs{setups},
	Detect: detect,
	Rules: []audit.Rule{
		queueNameInvalid, prebuiltNameInvalid, prebuiltKindUnsupported, maxExecTimeInvalid, parentWorkloadInvalid,
		parentWorkloadMissing, queueAnnotationOnly, runningUnadmitted, queueNameMissing, integrationOff, namespaceUnmanaged,
		updateQueueName, updatePrebuiltWorkload, updatePriorityClass, updateMaxExecTime,
		updateParentWorkload, updateOriginalNodeSelectors, updateServingPodShape, updateServingPodSpec,
		localQueueMissing, clusterQueueMissing, resourceFlavorMissing, admissionCheckMissing,
		priorityClassMissing, prebuiltWorkloadMissing,
		storedVersionRemoved, v1beta1Stored,
		featureGate, settingUnknown, frameworksInvalid, podOptions, podsReadyDefault,
	},
}

func detect(c *audit.Context) audit.Installation {
	served := c.Serves(group)
	if !controllers.Any(c) && !served && c.Installed.IsZero() {
		return audit.Installation{}
	}
	// Reading the configuration here holds the rules back until it has arrived, so that they watch only the kinds it enables.
	found := audit.Installation{Present: true}
	if controller := setups.Get(c)[0].controller; controller != nil {
		found.Version = controller.tag
	}
	return found
}
