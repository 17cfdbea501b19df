package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
)

// Objects decodes a stream of YAML or JSON documents.
func Objects(t testing.TB, documents string) []*unstructured.Unstructured {
	t.Helper()
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(documents), 4096)
	for {
		var document runtime.RawExtension
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		if len(document.Raw) > 0 {
			object := &unstructured.Unstructured{}
			require.NoError(t, object.UnmarshalJSON(document.Raw))
			objects = append(objects, object)
		}
	}
}

// Apply creates or replaces each object in YAML or JSON documents, with its status and its namespace.
func (c *Cluster) Apply(t testing.TB, documents string) {
	t.Helper()
	for _, object := range Objects(t, documents) {
		require.NoError(t, c.ApplyObject(context.Background(), object), "%s %s", object.GetKind(), object.GetName())
	}
}

// ApplyObject is Apply for one object that the server may refuse.
func (c *Cluster) ApplyObject(ctx context.Context, object *unstructured.Unstructured) error {
	target, err := c.locate(object)
	if err != nil {
		return err
	}
	if err := c.ensureNamespace(ctx, target.namespace); err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		stored, err := target.write(ctx, object.DeepCopy())
		status, wantsStatus := object.Object["status"]
		if err != nil || !wantsStatus || !target.hasStatus {
			return err
		}
		stored.Object["status"] = status
		_, err = target.UpdateStatus(ctx, stored, metav1.UpdateOptions{})
		return err
	})
}

// Delete deletes each object in YAML or JSON documents, with no grace period. With no controllers,
// nothing removes a finalizer, so a Namespace stays Terminating.
func (c *Cluster) Delete(t testing.TB, documents string) {
	t.Helper()
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for _, object := range Objects(t, documents) {
		target, err := c.locate(object)
		require.NoError(t, err)
		require.NoError(t, target.Delete(context.Background(), object.GetName(), now))
	}
}

// InstallCRD defines a resource that accepts any content and has a status subresource, and waits
// until it is served. The first version is the stored one.
func (c *Cluster) InstallCRD(t testing.TB, group, kind, plural string, namespaced bool, versions ...string) {
	t.Helper()
	scope := "Cluster"
	if namespaced {
		scope = "Namespaced"
	}
	crd := fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: %[1]s.%[2]s
  annotations: {api-approved.kubernetes.io: "unapproved, for tests"}
spec:
  group: %[2]s
  names: {plural: %[1]s, kind: %[3]s}
  scope: %[4]s
  versions:
`, plural, group, kind, scope)
	var definitions []string
	for i, version := range versions {
		definitions = append(definitions, fmt.Sprintf(`  - name: %s
    served: true
    storage: %t
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`, version, i == 0))
	}
	c.Apply(t, crd+strings.Join(definitions, ""))

	require.EventuallyWithT(t, func(t *assert.CollectT) {
		// A dead APIService elsewhere gives an error beside the lists that matter here.
		_, served, _ := c.Client.Discovery().ServerGroupsAndResources()
		for _, version := range versions {
			resource := schema.GroupVersionResource{Group: group, Version: version, Resource: plural}
			require.True(t, slices.ContainsFunc(served, func(list *metav1.APIResourceList) bool {
				return list.GroupVersion == resource.GroupVersion().String() && hasResource(list, plural)
			}), "%s is not in discovery", resource)
			_, err := c.Dynamic.Resource(resource).List(context.Background(), metav1.ListOptions{Limit: 1})
			require.NoError(t, err)
		}
	}, Patience, Tick)
}

// location is where the server keeps an object.
type location struct {
	dynamic.ResourceInterface
	namespace string
	hasStatus bool
}

func (c *Cluster) locate(object *unstructured.Unstructured) (location, error) {
	list, err := c.Client.Discovery().ServerResourcesForGroupVersion(object.GetAPIVersion())
	if err != nil {
		return location{}, fmt.Errorf("discovering %s: %w", object.GetAPIVersion(), err)
	}
	for _, resource := range list.APIResources {
		if resource.Kind != object.GetKind() || strings.Contains(resource.Name, "/") {
			continue
		}
		found := location{hasStatus: hasResource(list, resource.Name+"/status")}
		if resource.Namespaced {
			found.namespace = cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
		}
		groupVersion := object.GroupVersionKind().GroupVersion()
		found.ResourceInterface = c.Dynamic.Resource(groupVersion.WithResource(resource.Name)).Namespace(found.namespace)
		return found, nil
	}
	return location{}, fmt.Errorf("%s does not serve %s", object.GetAPIVersion(), object.GetKind())
}

func (l location) write(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	existing, err := l.Get(ctx, object.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		object.SetResourceVersion("")
		return l.Create(ctx, object, metav1.CreateOptions{})
	}
	if err != nil {
		return nil, err
	}
	object.SetUID(existing.GetUID())
	object.SetResourceVersion(existing.GetResourceVersion())
	return l.Update(ctx, object, metav1.UpdateOptions{})
}

func (c *Cluster) ensureNamespace(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := c.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func hasResource(list *metav1.APIResourceList, name string) bool {
	return slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == name })
}
