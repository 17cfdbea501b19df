package odh

import (
	"cmp"

	"upgrade-auditor/audit"
)

// Annotations by which a workload refers to a profile.
const (
	acceleratorName          = "opendatahub.io/accelerator-name"
	acceleratorNamespace     = "opendatahub.io/accelerator-profile-namespace"
	hardwareProfileName      = "opendatahub.io/hardware-profile-name"
	hardwareProfileNamespace = "opendatahub.io/hardware-profile-namespace"
	legacyProfileName        = "opendatahub.io/legacy-hardware-profile-name"
)

var (
	acceleratorProfiles       = audit.Names(audit.API("dashboard.opendatahub.io", "AcceleratorProfile", "acceleratorprofiles", "v1"))
	dashboardHardwareProfiles = audit.Names(audit.API("dashboard.opendatahub.io", "HardwareProfile", "hardwareprofiles", "v1alpha1"))
	hardwareProfiles          = audit.Names(audit.API("infrastructure.opendatahub.io", "HardwareProfile", "hardwareprofiles", "v1", "v1alpha1"))
)

var acceleratorProfileMigration = when(from2To3)(audit.Rule{
	ID:      "odh.components.dashboard.acceleratorprofile-migration",
	Impact:  audit.Advisory,
	Summary: "An AcceleratorProfile becomes a HardwareProfile in 3.x.",
	Why:     "3.x has no AcceleratorProfiles. The upgrade turns each into a HardwareProfile of infrastructure.opendatahub.io.",
	Fix:     "Nothing: the upgrade converts it.",
	Source:  componentsSource,
	Inputs:  audit.Inputs{acceleratorProfiles},
	Check:   reportEach(acceleratorProfiles, "", "the upgrade turns it into a HardwareProfile"),
})

var hardwareProfileMigration = when(from2To3)(audit.Rule{
	ID:      "odh.components.dashboard.hardwareprofile-migration",
	Impact:  audit.Advisory,
	Summary: "A HardwareProfile moves to another API group in 3.x.",
	Why:     "The upgrade moves each HardwareProfile of dashboard.opendatahub.io to infrastructure.opendatahub.io.",
	Fix:     "Nothing: the upgrade moves it.",
	Source:  componentsSource,
	Inputs:  audit.Inputs{dashboardHardwareProfiles},
	Check:   reportEach(dashboardHardwareProfiles, "", "the upgrade moves it to infrastructure.opendatahub.io"),
})

// profileUser is a workload and the profile that its annotations name.
type profileUser struct {
	*audit.Object
	profile, profileNamespace string
}

func profileUsers(resource audit.Resource, nameKey, namespaceKey string) audit.Input[profileUser] {
	return audit.Metadata(resource, func(m *audit.Meta) *profileUser {
		name := m.Annotations.Get(nameKey)
		if name == "" {
			return nil
		}
		return &profileUser{m.Object, name, m.Annotations.Get(namespaceKey)}
	})
}

var (
	modelAcceleratorMigration = when(from2To3, servesModels)(
		acceleratorMigration("odh.workloads.kserve.accelerator-migration", "An InferenceService", inferenceServiceResource))
	notebookAcceleratorMigration = when(from2To3, hasWorkbenches)(
		acceleratorMigration("odh.workloads.notebook.accelerator-migration", "A Notebook", notebookResource))
)

func acceleratorMigration(id, subject string, resource audit.Resource) audit.Rule {
	users := profileUsers(resource, acceleratorName, acceleratorNamespace)
	return audit.Rule{
		ID:      id,
		Impact:  audit.Advisory,
		Summary: subject + " uses an AcceleratorProfile, which 3.x replaces.",
		Why:     subject + " has the annotation " + acceleratorName + ". The upgrade converts that to a reference to a HardwareProfile.",
		Fix:     "Nothing: the upgrade converts it.",
		Source:  workloadsSource,
		Inputs:  audit.Inputs{users, acceleratorProfiles},
		Check: func(c *audit.Context) {
			users.Each(c, func(user *profileUser) {
				fate := "the upgrade turns into a HardwareProfile"
				if surely(c, user.lacksAcceleratorProfile, true) {
					fate = "does not exist"
				}
				c.Report(user.Object, annotationField(acceleratorName), "it uses the AcceleratorProfile %q, which %s", user.profile, fate)
			})
		},
	}
}

func (u *profileUser) lacksAcceleratorProfile(c *audit.Context) bool {
	namespace := u.profileNamespace
	if namespace == "" {
		namespace, _ = applicationsNamespace(c)
	}
	return acceleratorProfiles.Missing(c, namespace, u.profile)
}

var (
	modelHardwareProfileMigration = when(isManaged("kserve"))(
		legacyProfileMigration("odh.workloads.kserve.hardwareprofile-migration", "An InferenceService", inferenceServiceResource))
	notebookHardwareProfileMigration = when(hasWorkbenches)(
		legacyProfileMigration("odh.workloads.notebook.hardwareprofile-migration", "A Notebook", notebookResource))
)

func legacyProfileMigration(id, subject string, resource audit.Resource) audit.Rule {
	users := profileUsers(resource, legacyProfileName, hardwareProfileNamespace)
	return audit.Rule{
		ID:      id,
		Impact:  audit.Advisory,
		Summary: subject + " uses a legacy hardware profile.",
		Why:     subject + " has the annotation " + legacyProfileName + ", which names a profile from before the HardwareProfiles of infrastructure.opendatahub.io.",
		Fix:     "Use a current HardwareProfile, and drop the annotation.",
		Source:  workloadsSource,
		Inputs:  audit.Inputs{users},
		Check: func(c *audit.Context) {
			users.Each(c, func(user *profileUser) {
				c.Report(user.Object, annotationField(legacyProfileName), "it uses the legacy hardware profile %q", user.profile)
			})
		},
	}
}

var notebookProfileUsers = profileUsers(notebookResource, hardwareProfileName, hardwareProfileNamespace)

var notebookHardwareProfileIntegrity = when(hasWorkbenches)(audit.Rule{
	ID:      "odh.workloads.notebook.hardware-profile-integrity",
	Impact:  audit.Blocking,
	Summary: "A Notebook refers to a HardwareProfile that does not exist.",
	Why: "The annotation " + hardwareProfileName + " must name a HardwareProfile of infrastructure.opendatahub.io, in the namespace that " +
		hardwareProfileNamespace + " gives or else the Notebook's own. Profiles of dashboard.opendatahub.io do not count.",
	Fix:    "Create the HardwareProfile, or correct the reference.",
	Source: workloadsSource,
	Inputs: audit.Inputs{notebookProfileUsers, hardwareProfiles},
	Check: func(c *audit.Context) {
		notebookProfileUsers.Each(c, func(user *profileUser) {
			if namespace := cmp.Or(user.profileNamespace, user.Namespace); hardwareProfiles.Missing(c, namespace, user.profile) {
				c.Report(user.Object, annotationField(hardwareProfileName), "there is no HardwareProfile %q in the namespace %q", user.profile, namespace)
			}
		})
	},
})
