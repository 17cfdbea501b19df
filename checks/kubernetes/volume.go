package kubernetes

import (
	"upgrade-auditor/audit"
)

// volumePlugin is an in-tree source of volumes that is removed, or redirected to a CSI driver.
type volumePlugin struct {
	key                 string
	deprecated, removed minor
	driver              string
	redirected          minor // zero if in every known version
	fix                 string
}

type inTreeSources struct {
	Photon    present `json:"photonPersistentDisk"`
	ScaleIO   present `json:"scaleIO"`
	Flocker   present `json:"flocker"`
	Quobyte   present `json:"quobyte"`
	StorageOS present `json:"storageos"`
	GlusterFS present `json:"glusterfs"`
	CephFS    present `json:"cephfs"`
	RBD       present `json:"rbd"`
	EBS       present `json:"awsElasticBlockStore"`
	GCE       present `json:"gcePersistentDisk"`
	AzureDisk present `json:"azureDisk"`
	AzureFile present `json:"azureFile"`
	Cinder    present `json:"cinder"`
	VSphere   present `json:"vsphereVolume"`
	Portworx  present `json:"portworxVolume"`
}

func (s inTreeSources) plugins() (used []volumePlugin) {
	add := func(source present, plugin volumePlugin) {
		if source != nil {
			used = append(used, plugin)
		}
	}
	add(s.Photon, volumePlugin{key: "photonPersistentDisk", deprecated: 11, removed: 16})
	add(s.ScaleIO, volumePlugin{key: "scaleIO", deprecated: 16, removed: 22})
	add(s.Flocker, volumePlugin{key: "flocker", deprecated: 22, removed: 25})
	add(s.Quobyte, volumePlugin{key: "quobyte", deprecated: 22, removed: 25})
	add(s.StorageOS, volumePlugin{key: "storageos", deprecated: 22, removed: 25})
	add(s.GlusterFS, volumePlugin{key: "glusterfs", deprecated: 25, removed: 26})
	add(s.CephFS, volumePlugin{key: "cephfs", deprecated: 28, removed: 31})
	add(s.RBD, volumePlugin{key: "rbd", deprecated: 28, removed: 31})
	add(s.EBS, volumePlugin{key: "awsElasticBlockStore", driver: "ebs.csi.aws.com"})
	add(s.GCE, volumePlugin{key: "gcePersistentDisk", driver: "pd.csi.storage.gke.io"})
	add(s.AzureDisk, volumePlugin{key: "azureDisk", driver: "disk.csi.azure.com"})
	add(s.AzureFile, volumePlugin{key: "azureFile", driver: "file.csi.azure.com"})
	add(s.Cinder, volumePlugin{key: "cinder", driver: "cinder.csi.openstack.org"})
	add(s.VSphere, volumePlugin{key: "vsphereVolume", driver: "csi.vsphere.vmware.com"})
	add(s.Portworx, volumePlugin{key: "portworxVolume", driver: "pxd.portworx.com", redirected: 31})
	return used
}

var gitRepo = volumePlugin{key: "gitRepo", deprecated: 11, removed: 33, fix: "Clone the repository into an emptyDir from an init container."}

type volumeUse struct {
	volumePlugin
	field string
	// impact is advisory for a volume that nothing mounts any more.
	impact audit.Impact
}

type podVolume struct {
	inTreeSources
	Name    string  `json:"name"`
	GitRepo present `json:"gitRepo"`
}

func (r *remarks) notePodVolumes(path string, volumes []podVolume) {
	for _, volume := range volumes {
		plugins := volume.plugins()
		if volume.GitRepo != nil {
			plugins = append(plugins, gitRepo)
		}
		for _, plugin := range plugins {
			r.volumes = append(r.volumes, volumeUse{plugin, path + "spec.volumes[" + volume.Name + "]." + plugin.key, audit.Blocking})
		}
	}
}

type persistentVolumeBody struct {
	Spec   inTreeSources `json:"spec"`
	Status struct {
		Phase string `json:"phase"`
	} `json:"status"`
}

var persistentVolumes = audit.Body(audit.API("", "PersistentVolume", "persistentvolumes", "v1"), func(m *audit.Meta, body *persistentVolumeBody) *remarks {
	r, impact := remarks{Object: m.Object}, audit.Blocking
	if body.Status.Phase == "Released" || body.Status.Phase == "Failed" {
		impact = audit.Advisory
	}
	for _, plugin := range body.Spec.plugins() {
		r.volumes = append(r.volumes, volumeUse{plugin, "spec." + plugin.key, impact})
	}
	return r.orNil()
})

var volumeUsers = append(remarkInputs{persistentVolumes}, podSpecs...)

const volumeDocs = "https://kubernetes.io/docs/concepts/storage/volumes/"

var removedPlugin = audit.Rule{
	ID:      "kubernetes.volume.removed-plugin",
	Impact:  audit.Blocking,
	Summary: "A volume uses an in-tree plugin that the target removes or deprecates.",
	Why: "The API still accepts the source of a removed plugin, in a PersistentVolume or a pod spec, but the mount fails. Removed are " +
		"photonPersistentDisk in 1.16, scaleIO in 1.22, flocker, quobyte and storageos in 1.25, glusterfs in 1.26, cephfs and rbd in 1.31, " +
		"and gitRepo in 1.33. A plugin that is only deprecated is advisory, and so is a Released or Failed volume. " + podSpecsText,
	Fix:    "Move the volume to a CSI driver.",
	Source: volumeDocs,
	Inputs: volumeUsers.inputs(),
	Check: func(c *audit.Context) {
		volumeUsers.each(c, func(r *remarks) {
			for _, use := range r.volumes {
				checkPlugin(c, r.Object, use)
			}
		})
	},
}

func checkPlugin(c *audit.Context, object *audit.Object, use volumeUse) {
	problem := audit.Problem{Impact: use.impact, Field: use.field, Fix: use.fix}
	switch {
	case use.removed.reachedBy(c.Target):
		problem.Message = "it uses the volume plugin " + use.key + ", which " + use.removed.String() + " removes"
	case use.deprecated.reachedBy(c.Target):
		problem.Impact = audit.Advisory
		problem.Message = "it uses the deprecated volume plugin " + use.key + ", which " + use.removed.String() + " removes"
	default:
		return
	}
	c.Add(object, problem)
}

var csiDrivers = audit.Names(audit.API("storage.k8s.io", "CSIDriver", "csidrivers", "v1"))

var csiDriverMissing = audit.Rule{
	ID:      "kubernetes.volume.csi-driver-missing",
	Impact:  audit.Blocking,
	Summary: "A volume uses an in-tree plugin whose CSI driver is not installed.",
	Why: "Kubernetes redirects awsElasticBlockStore, gcePersistentDisk, azureDisk, azureFile, cinder and vsphereVolume, and from 1.31 " +
		"portworxVolume, to CSI. Without a CSIDriver of the matching name, such a PersistentVolume or pod spec cannot be mounted. " +
		"A Released or Failed volume is advisory, and StorageClasses are not judged. " + podSpecsText,
	Fix:    "Install the CSI driver.",
	Source: volumeDocs,
	Inputs: audit.Inputs{volumeUsers.inputs(), csiDrivers},
	Check: func(c *audit.Context) {
		volumeUsers.each(c, func(r *remarks) {
			for _, use := range r.volumes {
				if use.driver != "" && c.Target.AtLeast(1, int(use.redirected)) && csiDrivers.Missing(c, "", use.driver) {
					c.ReportAs(use.impact, r.Object, use.field, "%s is redirected to the CSIDriver %q, which does not exist", use.key, use.driver)
				}
			}
		})
	},
}
