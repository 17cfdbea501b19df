package odh

import "upgrade-auditor/audit"

// Resources that several inputs read.
var (
	notebookResource         = audit.API("kubeflow.org", "Notebook", "notebooks", "v1")
	pyTorchJobResource       = audit.API("kubeflow.org", "PyTorchJob", "pytorchjobs", "v1")
	inferenceServiceResource = audit.API("serving.kserve.io", "InferenceService", "inferenceservices", "v1beta1")
	rayClusterResource       = audit.API("ray.io", "RayCluster", "rayclusters", "v1")
	trainJobResource         = audit.API("trainer.kubeflow.org", "TrainJob", "trainjobs", "v1alpha1")
	csvResource              = audit.API("operators.coreos.com", "ClusterServiceVersion", "clusterserviceversions", "v1alpha1")
)

// keepIf is the fact of an input that holds only the objects at fault.
func keepIf(atFault bool, m *audit.Meta) *audit.Object {
	if !atFault {
		return nil
	}
	return m.Object
}

// namesIf declares an input of the objects whose metadata passes a test.
func namesIf(resource audit.Resource, test func(*audit.Meta) bool) audit.Input[audit.Object] {
	return audit.Names(resource).If(test)
}

func named(name string) func(*audit.Meta) bool {
	return func(m *audit.Meta) bool { return m.Name == name }
}

// reportEach is the check of a rule whose input holds only the objects at fault.
func reportEach(in audit.Input[audit.Object], field, message string) func(*audit.Context) {
	return func(c *audit.Context) {
		in.Each(c, func(object *audit.Object) { c.Add(object, audit.Problem{Field: field, Message: message}) })
	}
}

func annotationField(key string) string { return "metadata.annotations[" + key + "]" }
