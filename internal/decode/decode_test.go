package decode_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/rand"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/randfill"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks"
	"upgrade-auditor/internal/decode"
)

var podType = audit.NewType("v1", "Pod")

// podBody has one of each kind of field that a body may have.
type podBody struct {
	Spec struct {
		NodeSelector audit.Labels `json:"nodeSelector"`
		HostNetwork  bool         `json:"hostNetwork"`
		Priority     *int32       `json:"priority"`
		Volumes      []struct {
			Name string    `json:"name"`
			RBD  *struct{} `json:"rbd"`
		} `json:"volumes"`
		Overhead    map[string]resource.Quantity `json:"overhead"`
		Tolerations []corev1.Toleration          `json:"tolerations"`
	} `json:"spec"`
}

// view is what the rules can see of a Pod.
type view struct {
	Meta audit.Meta
	Body string
}

func viewOf(t *testing.T, item decode.Item) (view, error) {
	var body podBody
	err := errors.Join(item.Broken, item.Decode(&body))
	text, jsonErr := json.Marshal(body)
	require.NoError(t, jsonErr)
	return view{*item.Meta(), string(text)}, err
}

func labelsOf(pairs map[string]string) (labels audit.Labels) {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		labels = append(labels, audit.Label{Key: key, Value: pairs[key]})
	}
	return labels
}

// libraryMeta is the Meta of an object that the library has decoded.
func libraryMeta(m metav1.ObjectMeta) audit.Meta {
	object := &audit.Object{Type: podType, Namespace: m.Namespace, Name: m.Name, UID: audit.NewUID([]byte(m.UID))}
	for _, o := range m.OwnerReferences {
		object.Owners = append(object.Owners, audit.Owner{
			Type: audit.NewType(o.APIVersion, o.Kind), Name: o.Name, UID: audit.NewUID([]byte(o.UID)), Controller: o.Controller != nil && *o.Controller,
		})
	}
	return audit.Meta{
		Object: object, Labels: labelsOf(m.Labels), Annotations: labelsOf(m.Annotations), Finalizers: m.Finalizers,
		Generation: m.Generation, ResourceVersion: m.ResourceVersion, Deleting: !m.DeletionTimestamp.IsZero(),
	}
}

func randomPods(seed int64) *corev1.PodList {
	list := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "42"}, Items: make([]corev1.Pod, 3)}
	filler := randfill.New().RandSource(rand.NewSource(seed)).NumElements(1, 2).NilChance(0.4).Funcs(
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewQuantity(c.Int63n(1000), resource.DecimalSI)
		},
		func(f *metav1.FieldsV1, _ randfill.Continue) { *f = metav1.FieldsV1{} },
	)
	for i := range list.Items {
		filler.Fill(&list.Items[i].ObjectMeta)
		filler.Fill(&list.Items[i].Spec)
		list.Items[i].Name += "x"
	}
	return list
}

type marshaler interface{ Marshal() ([]byte, error) }

func marshal(t testing.TB, message marshaler) []byte {
	raw, err := message.Marshal()
	require.NoError(t, err)
	return raw
}

func envelope(t testing.TB, message marshaler) []byte {
	return append([]byte("k8s\x00"), marshal(t, &runtime.Unknown{Raw: marshal(t, message)})...)
}

func encodings(t testing.TB, list *corev1.PodList) map[string][]byte {
	text, err := json.Marshal(list)
	require.NoError(t, err)
	return map[string][]byte{runtime.ContentTypeJSON: text, runtime.ContentTypeProtobuf: envelope(t, list)}
}

func readList(t *testing.T, contentType string, body []byte) (views []view, version string, err error) {
	var itemErr error
	version, err = decode.NewResponse(contentType, bytes.NewReader(body), podType, "").List(func(item decode.Item) {
		v, err := viewOf(t, item)
		views, itemErr = append(views, v), errors.Join(itemErr, err)
	})
	return views, version, errors.Join(err, itemErr)
}

// checkList requires both encodings of a list to give what the library's structs hold.
func checkList(t *testing.T, list *corev1.PodList) {
	var bodies [][]view
	for contentType, body := range encodings(t, list) {
		views, version, err := readList(t, contentType, body)
		require.NoError(t, err, contentType)
		assert.Equal(t, list.ResourceVersion, version)
		require.Len(t, views, len(list.Items))
		for i, pod := range list.Items {
			assert.Equal(t, libraryMeta(pod.ObjectMeta), views[i].Meta, contentType)
		}
		bodies = append(bodies, views)
	}
	assert.Equal(t, bodies[0], bodies[1])
}

func FuzzListsAgreeWithTheLibrary(f *testing.F) {
	for seed := range int64(30) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed int64) { checkList(t, randomPods(seed)) })
}

// FuzzDamagedLists checks that no input panics, and that what both we and the library accept has the same items.
func FuzzDamagedLists(f *testing.F) {
	small := &corev1.PodList{Items: []corev1.Pod{{
		ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"k": "v"}, OwnerReferences: []metav1.OwnerReference{{Name: "o"}}},
		Spec:       corev1.PodSpec{Volumes: []corev1.Volume{{Name: "v"}}},
	}}}
	f.Add(marshal(f, small))
	f.Add(encodings(f, small)[runtime.ContentTypeJSON])
	f.Add(encodings(f, small)[runtime.ContentTypeProtobuf])
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, contentType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
			_, _, _ = readList(t, contentType, body)
			_, _, _, _ = decode.NewResponse(contentType, bytes.NewReader(body), podType, "").Event()
		}
		var list corev1.PodList
		views, _, err := readList(t, runtime.ContentTypeProtobuf, append([]byte("k8s\x00"), marshal(t, &runtime.Unknown{Raw: body})...))
		if err == nil && list.Unmarshal(body) == nil {
			assert.Len(t, views, len(list.Items))
		}
	})
}

func TestAListThatIsCutOffIsAnError(t *testing.T) {
	list := &corev1.PodList{Items: []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, {ObjectMeta: metav1.ObjectMeta{Name: "b"}}}}
	for contentType, body := range encodings(t, list) {
		end := len(body)
		if contentType == runtime.ContentTypeProtobuf {
			end -= 4 // Two empty fields of the envelope follow the list.
		}
		for cut := range end {
			_, _, err := readList(t, contentType, body[:cut])
			require.Error(t, err, "%s cut at %d", contentType, cut)
		}
	}
	_, _, err := readList(t, runtime.ContentTypeJSON, []byte(`{"kind": "Status", "code": 500}`))
	assert.ErrorContains(t, err, "not a list")
}

func TestEvents(t *testing.T) {
	pod, gone := &randomPods(1).Items[0], &metav1.Status{Code: 410, Reason: metav1.StatusReasonExpired}
	streams := map[string]*bytes.Buffer{runtime.ContentTypeJSON: {}, runtime.ContentTypeProtobuf: {}}
	for i, object := range []marshaler{pod, gone} {
		eventType := []string{"MODIFIED", "ERROR"}[i]
		frame := marshal(t, &metav1.WatchEvent{Type: eventType, Object: runtime.RawExtension{Raw: envelope(t, object)}})
		streams[runtime.ContentTypeProtobuf].Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
		require.NoError(t, json.NewEncoder(streams[runtime.ContentTypeJSON]).Encode(metav1.WatchEvent{
			Type: eventType, Object: runtime.RawExtension{Object: object.(runtime.Object)},
		}))
	}
	for contentType, stream := range streams {
		response := decode.NewResponse(contentType, stream, podType, "")
		eventType, item, _, err := response.Event()
		require.NoError(t, err)
		assert.Equal(t, watch.Modified, eventType)
		assert.Equal(t, libraryMeta(pod.ObjectMeta), *item.Meta())
		_, _, status, err := response.Event()
		require.NoError(t, err)
		assert.Equal(t, gone, status)
		_, _, _, err = response.Event()
		assert.ErrorIs(t, err, io.EOF)
	}
}

// A body that does not fit would still work, but would turn its whole watch to JSON at several times the cost.
func TestEveryBuiltInBodyFitsProtobuf(t *testing.T) {
	for _, input := range (audit.Options{ReadSecrets: true}).Declarations(checks.Packs(), audit.ScopeCluster) {
		r := input.Resource
		apiVersion := "v1"
		if r.Group != "" {
			apiVersion = r.Group + "/v1"
		}
		if err := decode.CheckProtobuf(audit.NewType(apiVersion, r.Kind), input); !errors.Is(err, decode.ErrNoLayout) {
			assert.NoError(t, err, "%s into %s", r, input.Body)
		}
	}
}
