package e2e

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks"
	"upgrade-auditor/internal/lab"
)

// stage is an API server that tests use in turn, since starting one is the slowest part of a test.
type stage struct {
	*lab.Cluster
	auditLog      string // the requests of the user "auditor"
	builtInGroups []string
	defined       map[schema.GroupKind]definition
}

// definition is a permissive CRD.
type definition struct {
	namespaced bool
	versions   []string
}

var (
	crdResource      = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	systemNamespaces = []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease}
	clusterInputs    = audit.Options{ReadSecrets: true}.Declarations(checks.Packs(), audit.ScopeCluster)
)

func newStage(t *testing.T) *stage {
	s := &stage{auditLog: lab.WriteFile(t, "audit.log", ""), defined: map[schema.GroupKind]definition{}}
	s.Cluster = lab.Start(t, lab.Options{Flags: []string{
		// These would call the webhooks under test, or hold on to what a test deletes.
		"--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook,NamespaceLifecycle,StorageObjectInUseProtection",
		"--audit-log-path", s.auditLog, "--audit-policy-file", lab.WriteFile(t, "policy.yaml",
			"apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, users: [auditor]}]"),
	}})
	groups, err := s.Client.Discovery().ServerGroups()
	require.NoError(t, err)
	for _, group := range groups.Groups {
		s.builtInGroups = append(s.builtInGroups, group.Name)
	}
	return s
}

func pluralOf(kind schema.GroupKind) string {
	for _, input := range clusterInputs {
		if input.Resource.Group == kind.Group && input.Resource.Kind == kind.Kind {
			return input.Resource.Plural
		}
	}
	guess, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	return guess.Resource
}

func (s *stage) clientFor(object *unstructured.Unstructured) dynamic.ResourceInterface {
	kind := object.GroupVersionKind()
	return s.Dynamic.Resource(kind.GroupVersion().WithResource(pluralOf(kind.GroupKind()))).Namespace(object.GetNamespace())
}

// hold makes the server hold these objects until the test ends, and serve no custom resources but theirs.
func (s *stage) hold(t *testing.T, objects ...*unstructured.Unstructured) {
	t.Helper()
	s.define(t, s.definitionsFor(objects))
	t.Cleanup(func() { s.remove(t, objects) })
	uids := map[*unstructured.Unstructured]types.UID{}
	for _, object := range objects {
		if _, custom := s.defined[object.GroupVersionKind().GroupKind()]; custom {
			// The server delays each create by two seconds while a CRD is new, but not an apply.
			stub := &unstructured.Unstructured{}
			stub.SetGroupVersionKind(object.GroupVersionKind())
			stub.SetName(object.GetName())
			_, err := s.clientFor(object).Apply(t.Context(), object.GetName(), stub, metav1.ApplyOptions{FieldManager: "test"})
			require.NoError(t, err)
		}
		require.NoError(t, s.ApplyObject(t.Context(), object), "%s %s", object.GetKind(), object.GetName())
		stored, err := s.clientFor(object).Get(t.Context(), object.GetName(), metav1.GetOptions{})
		require.NoError(t, err)
		uids[object] = stored.GetUID()
	}
	for _, object := range objects {
		s.relinkOwners(t, object, uids)
	}
}

// relinkOwners follows the owners to the uids that the server gave them.
func (s *stage) relinkOwners(t *testing.T, object *unstructured.Unstructured, uids map[*unstructured.Unstructured]types.UID) {
	references := object.GetOwnerReferences()
	if len(references) == 0 {
		return
	}
	for i, reference := range references {
		for owner, uid := range uids {
			if owner.GetKind() == reference.Kind && owner.GetName() == reference.Name && owner.GetNamespace() == object.GetNamespace() &&
				(owner.GetUID() == "" || owner.GetUID() == reference.UID) {
				references[i].UID = uid
			}
		}
	}
	stored, err := s.clientFor(object).Get(t.Context(), object.GetName(), metav1.GetOptions{})
	require.NoError(t, err)
	stored.SetOwnerReferences(references)
	_, err = s.clientFor(object).Update(t.Context(), stored, metav1.UpdateOptions{})
	require.NoError(t, err)
}

func (s *stage) definitionsFor(objects []*unstructured.Unstructured) map[schema.GroupKind]definition {
	wanted := map[schema.GroupKind]definition{}
	for _, object := range objects {
		if kind := object.GroupVersionKind(); !slices.Contains(s.builtInGroups, kind.Group) {
			versions := append(wanted[kind.GroupKind()].versions, kind.Version)
			wanted[kind.GroupKind()] = definition{object.GetNamespace() != "", slices.Compact(slices.Sorted(slices.Values(versions)))}
		}
	}
	return wanted
}

// define leaves alone the CRDs that are already as wanted.
func (s *stage) define(t *testing.T, wanted map[schema.GroupKind]definition) {
	maps.DeleteFunc(s.defined, func(kind schema.GroupKind, present definition) bool {
		if reflect.DeepEqual(present, wanted[kind]) {
			return false
		}
		deleteAndWait(t, s.Dynamic.Resource(crdResource), pluralOf(kind)+"."+kind.Group)
		return true
	})
	for kind, crd := range wanted {
		if _, present := s.defined[kind]; !present {
			s.InstallCRD(t, kind.Group, kind.Kind, pluralOf(kind), crd.namespaced, crd.versions...)
			s.defined[kind] = crd
		}
	}
}

func (s *stage) definitionsAsJSON(t *testing.T) string {
	var documents []byte
	for kind := range s.defined {
		crd, err := s.Dynamic.Resource(crdResource).Get(t.Context(), pluralOf(kind)+"."+kind.Group, metav1.GetOptions{})
		require.NoError(t, err)
		document, err := crd.MarshalJSON()
		require.NoError(t, err)
		documents = append(documents, document...)
	}
	return string(documents)
}

func (s *stage) remove(t *testing.T, objects []*unstructured.Unstructured) {
	ctx := context.Background() // The test's own has ended.
	for _, object := range objects {
		if object.GetKind() != "Namespace" {
			deleteAndWait(t, s.clientFor(object), object.GetName())
		}
	}
	namespaces := s.Client.CoreV1().Namespaces()
	list, err := namespaces.List(ctx, metav1.ListOptions{})
	require.NoError(t, err)
	for _, namespace := range list.Items {
		blank := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace.Name}}
		if slices.Contains(systemNamespaces, namespace.Name) {
			_, err = namespaces.Update(ctx, blank, metav1.UpdateOptions{})
		} else if err = namespaces.Delete(ctx, namespace.Name, metav1.DeleteOptions{}); err == nil {
			_, err = namespaces.Finalize(ctx, blank, metav1.UpdateOptions{})
		}
		require.NoError(t, err)
	}
}

func deleteAndWait(t *testing.T, client dynamic.ResourceInterface, name string) {
	ctx := context.Background()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		_ = client.Delete(ctx, name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)})
		left, err := client.Get(ctx, name, metav1.GetOptions{})
		if err == nil && !strings.HasPrefix(left.GetAPIVersion(), crdResource.Group) { // No controller would remove a finalizer.
			left.SetFinalizers(nil)
			_, _ = client.Update(ctx, left, metav1.UpdateOptions{})
		}
		require.True(t, apierrors.IsNotFound(err), "%s is still there: %v", name, err)
	}, lab.Patience, lab.Tick/5)
}

// holdYAML is hold for documents.
func (s *stage) holdYAML(t *testing.T, documents string) {
	t.Helper()
	s.hold(t, lab.Objects(t, documents)...)
}

// grant gives the user "auditor" a ClusterRole until the test ends.
func (s *stage) grant(t *testing.T, role string) {
	t.Helper()
	documents := role + `---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: upgrade-auditor}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: upgrade-auditor}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: auditor}]
`
	s.Apply(t, documents)
	s.awaitRights(t, true)
	t.Cleanup(func() {
		s.Delete(t, documents)
		s.awaitRights(t, false)
	})
}

// awaitRights waits for the authorizer's cache, by a resource that every role here covers.
func (s *stage) awaitRights(t *testing.T, want bool) {
	config := *s.Config
	config.BearerToken = lab.AuditorToken
	deployments := dynamic.NewForConfigOrDie(&config).Resource(schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"})
	require.Eventually(t, func() bool {
		_, err := deployments.List(context.Background(), metav1.ListOptions{Limit: 1})
		return (err == nil) == want
	}, lab.Patience, lab.Tick)
}

func TestOnServer(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *stage)
	}{
		{"empty cluster is ready under the shipped role", testEmptyClusterIsReady},
		{"no rights", testNoRights},
		{"no requests for an absent OpenShift AI", testAbsentComponentCostsNothing},
		{"many contexts", testManyContexts},
		{"gauge follows a violation", testGaugeFollowsViolation},
		{"writes to a Job", testWritesToJob},
		{"CRD installed later", testLateCRD},
		{"schedule", testSchedule},
		{"no audit on change", testNoAuditOnChange},
		{"SIGTERM", testSIGTERM},
		{"eviction", testEviction},
		{"custom rule", testCustomRuleLive},
		{"teams", testTeamsLive},
		{"bootstrap token", testBootstrapToken},
		{"cluster and dump agree", testDumpAgrees},
	} {
		t.Run(test.name, func(t *testing.T) {
			s.define(t, nil)
			test.run(t, s)
		})
	}
}
