package kubernetes

import (
	"slices"
	"strings"
)

// removal is a row of the table of API versions that Kubernetes stops serving.
type removal struct {
	apiVersion          string
	kinds               []string
	deprecated, removed minor
	// use is the replacement: a version of the same group, an apiVersion, a feature, or "" for none.
	use    string
	traits trait
}

type trait int

const (
	// lifecycle rows have both dates in the APILifecycle methods of k8s.io/api, which a test compares.
	lifecycle trait = 1 << iota
	// stranded rows have stored objects that do not carry over to the replacement.
	stranded
	// everyKind rows remove the whole version; their kinds are those that servers had.
	everyKind
	// filesOnly rows are formats of configuration, which no server serves.
	filesOnly

	byHand trait = 0
)

func (r *removal) is(t trait) bool { return r.traits&t != 0 }

func kinds(names string) []string { return strings.Fields(names) }

var (
	flowControl      = kinds("FlowSchema PriorityLevelConfiguration")
	roles            = kinds("Role RoleBinding ClusterRole ClusterRoleBinding")
	validatingPolicy = kinds("ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding")
	deviceAllocation = kinds("DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice")
	earlyAllocation  = kinds("ResourceClaim ResourceClaimTemplate ResourceClass")
)

// removals is kept by hand: the replacements in k8s.io/api are often missing or removed themselves, and its dates for
// alpha types do not hold. Types that are only request bodies, such as Scale and Eviction, are left out.
var removals = []*removal{
	{"extensions/v1beta1", kinds("DaemonSet Deployment ReplicaSet"), 8, 16, "apps/v1", lifecycle},
	{"extensions/v1beta1", kinds("NetworkPolicy"), 9, 16, "networking.k8s.io/v1", lifecycle},
	{"extensions/v1beta1", kinds("PodSecurityPolicy"), 11, 16, "", byHand},
	{"apps/v1beta1", kinds("ControllerRevision Deployment StatefulSet"), 8, 16, "v1", lifecycle},
	{"apps/v1beta1", kinds("ReplicaSet"), 0, 16, "v1", byHand},
	{"apps/v1beta2", kinds("ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"), 9, 16, "v1", lifecycle},
	{"scheduling.k8s.io/v1alpha1", kinds("PriorityClass"), 14, 17, "v1", byHand},
	{"settings.k8s.io/v1alpha1", kinds("PodPreset"), 0, 20, "", byHand},
	{"auditregistration.k8s.io/v1alpha1", kinds("AuditSink"), 0, 20, "", byHand},
	{"batch/v2alpha1", kinds("CronJob"), 0, 21, "v1", byHand},
	{"discovery.k8s.io/v1alpha1", kinds("EndpointSlice"), 0, 21, "v1", byHand},
	{"flowcontrol.apiserver.k8s.io/v1alpha1", flowControl, 20, 21, "v1", byHand},
	{"admissionregistration.k8s.io/v1beta1", kinds("MutatingWebhookConfiguration ValidatingWebhookConfiguration"), 16, 22, "v1", lifecycle},
	{"apiextensions.k8s.io/v1beta1", kinds("CustomResourceDefinition"), 16, 22, "v1", byHand},
	{"apiregistration.k8s.io/v1beta1", kinds("APIService"), 0, 22, "v1", byHand},
	{"authentication.k8s.io/v1beta1", kinds("TokenReview"), 19, 22, "v1", lifecycle},
	{"authorization.k8s.io/v1beta1", kinds("SubjectAccessReview LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview"), 19, 22, "v1", lifecycle},
	{"certificates.k8s.io/v1beta1", kinds("CertificateSigningRequest"), 19, 22, "v1", lifecycle},
	{"coordination.k8s.io/v1beta1", kinds("Lease"), 19, 22, "v1", lifecycle},
	{"extensions/v1beta1", kinds("Ingress"), 14, 22, "networking.k8s.io/v1", lifecycle},
	{"networking.k8s.io/v1beta1", kinds("Ingress IngressClass"), 19, 22, "v1", lifecycle},
	{"rbac.authorization.k8s.io/v1alpha1", roles, 17, 22, "v1", byHand},
	{"rbac.authorization.k8s.io/v1beta1", roles, 17, 22, "v1", lifecycle},
	{"scheduling.k8s.io/v1beta1", kinds("PriorityClass"), 14, 22, "v1", lifecycle},
	{"storage.k8s.io/v1beta1", kinds("CSINode"), 17, 22, "v1", lifecycle},
	{"storage.k8s.io/v1beta1", kinds("CSIDriver StorageClass VolumeAttachment"), 19, 22, "v1", lifecycle},
	{"storage.k8s.io/v1alpha1", kinds("CSIStorageCapacity VolumeAttachment"), 21, 24, "v1", lifecycle},
	{"audit.k8s.io/v1alpha1", kinds("Policy Event"), 21, 24, "v1", filesOnly},
	{"audit.k8s.io/v1beta1", kinds("Policy Event"), 21, 24, "v1", filesOnly},
	{"autoscaling/v2beta1", kinds("HorizontalPodAutoscaler"), 22, 25, "v2", byHand},
	{"batch/v1beta1", kinds("CronJob"), 21, 25, "v1", lifecycle},
	{"discovery.k8s.io/v1beta1", kinds("EndpointSlice"), 21, 25, "v1", lifecycle},
	{"events.k8s.io/v1beta1", kinds("Event"), 22, 25, "v1", lifecycle},
	{"node.k8s.io/v1beta1", kinds("RuntimeClass"), 22, 25, "v1", lifecycle},
	{"policy/v1beta1", kinds("PodDisruptionBudget"), 21, 25, "v1", lifecycle},
	{"policy/v1beta1", kinds("PodSecurityPolicy"), 21, 25, "Pod Security Admission", stranded},
	{"autoscaling/v2beta2", kinds("HorizontalPodAutoscaler"), 23, 26, "v2", byHand},
	{"flowcontrol.apiserver.k8s.io/v1beta1", flowControl, 23, 26, "v1", lifecycle},
	{"storage.k8s.io/v1beta1", kinds("CSIStorageCapacity"), 24, 27, "v1", lifecycle},
	{"resource.k8s.io/v1alpha1", slices.Concat(earlyAllocation, kinds("PodScheduling")), 0, 27, "v1", stranded | everyKind},
	{"flowcontrol.apiserver.k8s.io/v1beta2", flowControl, 26, 29, "v1", lifecycle},
	{"networking.k8s.io/v1alpha1", kinds("ClusterCIDR"), 28, 29, "", stranded},
	{"node.k8s.io/v1alpha1", kinds("RuntimeClass"), 0, 29, "v1", byHand},
	{"networking.k8s.io/v1alpha1", kinds("IPAddress ServiceCIDR"), 30, 31, "v1", byHand},
	{"resource.k8s.io/v1alpha2", slices.Concat(earlyAllocation, kinds("PodSchedulingContext ResourceClaimParameters ResourceClassParameters ResourceSlice")), 0, 31, "v1", stranded | everyKind},
	{"admissionregistration.k8s.io/v1alpha1", validatingPolicy, 29, 32, "v1", lifecycle},
	{"authentication.k8s.io/v1alpha1", kinds("SelfSubjectReview"), 29, 32, "v1", lifecycle},
	{"coordination.k8s.io/v1alpha1", kinds("LeaseCandidate"), 0, 32, "v1beta1", stranded},
	{"flowcontrol.apiserver.k8s.io/v1beta3", flowControl, 29, 32, "v1", lifecycle},
	{"resource.k8s.io/v1alpha3", kinds("PodSchedulingContext"), 0, 32, "", stranded},
	{"authentication.k8s.io/v1beta1", kinds("SelfSubjectReview"), 30, 33, "v1", lifecycle},
	{"admissionregistration.k8s.io/v1beta1", validatingPolicy, 31, 34, "v1", lifecycle},
	{"resource.k8s.io/v1alpha3", deviceAllocation, 0, 34, "resource.k8s.io/v1, and recreate objects that were stored before 1.32", byHand},
	{"certificates.k8s.io/v1alpha1", kinds("PodCertificateRequest"), 0, 35, "v1beta1", stranded},
	{"storage.k8s.io/v1alpha1", kinds("VolumeAttributesClass"), 32, 35, "v1", lifecycle},
	{"storagemigration.k8s.io/v1alpha1", kinds("StorageVersionMigration"), 33, 35, "v1beta1", stranded},
	{"scheduling.k8s.io/v1alpha1", kinds("Workload"), 0, 36, "v1alpha2", stranded},
	{"certificates.k8s.io/v1alpha1", kinds("ClusterTrustBundle"), 34, 37, "v1", lifecycle},
	{"networking.k8s.io/v1beta1", kinds("IPAddress ServiceCIDR"), 34, 37, "v1", lifecycle},
	{"scheduling.k8s.io/v1alpha2", kinds("PodGroup Workload"), 0, 37, "v1beta1", stranded},
	{"storage.k8s.io/v1beta1", kinds("VolumeAttributesClass"), 34, 37, "v1", lifecycle},
	{"resource.k8s.io/v1beta1", deviceAllocation, 35, 38, "v1", lifecycle},
	{"coordination.k8s.io/v1beta1", kinds("LeaseCandidate"), 36, 39, "", lifecycle},
	{"resource.k8s.io/v1beta2", deviceAllocation, 36, 39, "v1", lifecycle},
	{"admissionregistration.k8s.io/v1beta1", kinds("MutatingAdmissionPolicy MutatingAdmissionPolicyBinding"), 37, 40, "v1", lifecycle},
	{"certificates.k8s.io/v1beta1", kinds("ClusterTrustBundle PodCertificateRequest"), 37, 40, "v1", lifecycle},
	{"storagemigration.k8s.io/v1beta1", kinds("StorageVersionMigration"), 37, 40, "v1", lifecycle},
	{"resource.k8s.io/v1beta2", kinds("DeviceTaintRule"), 39, 42, "v1", lifecycle},
	{"scheduling.k8s.io/v1beta1", kinds("PodGroup Workload"), 40, 43, "", lifecycle},
}

var removalsByVersion = func() map[string][]*removal {
	index := map[string][]*removal{}
	for _, r := range removals {
		index[r.apiVersion] = append(index[r.apiVersion], r)
	}
	return index
}()

// removalOf returns nil for a type that stays.
func removalOf(apiVersion, kind string) *removal {
	for _, r := range removalsByVersion[apiVersion] {
		if r.is(everyKind) || slices.Contains(r.kinds, kind) {
			return r
		}
	}
	return nil
}

func (r *removal) groupVersion() (group, version string) {
	group, version, _ = strings.Cut(r.apiVersion, "/")
	return group, version
}

// fate completes a sentence about a use of the version.
func (r *removal) fate() string {
	text := r.apiVersion + ", which " + r.removed.String() + " removes"
	switch group, _ := r.groupVersion(); {
	case r.use == "":
		return text + " without a replacement"
	case strings.HasPrefix(r.use, "v"):
		return text + " (use " + group + "/" + r.use + ")"
	}
	return text + " (use " + r.use + ")"
}

// pluralOf spells the resource of a kind in the table.
func pluralOf(kind string) string {
	switch name := strings.ToLower(kind); {
	case strings.HasSuffix(name, "ss"):
		return name + "es"
	case strings.HasSuffix(name, "s"):
		return name
	case strings.HasSuffix(name, "y"):
		return strings.TrimSuffix(name, "y") + "ies"
	default:
		return name + "s"
	}
}
