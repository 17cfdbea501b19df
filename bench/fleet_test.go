//go:build linux

package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/lab"
)

// fleet is a generated cluster.
type fleet struct {
	path string // of its JSON lines
	// planted holds the number of findings that each of two rules must give.
	planted map[string]int
}

func generate(b *testing.B, shape string, seed, size int) fleet {
	f := fleet{path: filepath.Join(b.TempDir(), "fleet.jsonl")}
	out, err := os.Create(f.path)
	require.NoError(b, err)
	defer out.Close()
	var planted bytes.Buffer
	cmd := exec.Command(lab.Tool(b, "python3"), "fleet.py", strconv.Itoa(size), "--seed", strconv.Itoa(seed), "--shape", shape)
	cmd.Stdout, cmd.Stderr = out, &planted
	require.NoError(b, cmd.Run(), planted.String())
	require.NoError(b, json.Unmarshal(planted.Bytes(), &f.planted))
	return f
}

func (f fleet) each(b *testing.B, visit func(line []byte)) {
	file, err := os.Open(f.path)
	require.NoError(b, err)
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		visit(lines.Bytes())
	}
	require.NoError(b, lines.Err())
}

// check requires a JSON report to have exactly the planted findings, for each of its clusters.
func (f fleet) check(b *testing.B, output []byte) {
	var got struct {
		Clusters []struct {
			Rules []audit.RuleResult `json:"rules"`
		} `json:"clusters"`
	}
	require.NoError(b, json.Unmarshal(output, &got))
	require.NotEmpty(b, got.Clusters)
	for _, cluster := range got.Clusters {
		found := map[string]int{}
		for _, rule := range cluster.Rules {
			if _, planted := f.planted[rule.ID]; planted {
				found[rule.ID] = rule.Counts.Total() + rule.Waived
			}
		}
		require.Equal(b, f.planted, found)
	}
}

// cluster is a fleet in a real API server.
type cluster struct {
	fleet
	*lab.Cluster
	kinds map[string]int
	// pods and jobs are some objects to rewrite.
	pods, jobs []stored
}

type stored struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

// load writes the objects straight into etcd, which takes seconds where creating them would take minutes.
func load(b *testing.B, f fleet, flags ...string) *cluster {
	c := &cluster{fleet: f, Cluster: lab.Start(b, lab.Options{Flags: flags}), kinds: map[string]int{}}
	custom := map[schema.GroupVersionKind]bool{}
	var all []stored
	f.each(b, func(line []byte) {
		var object metav1.PartialObjectMetadata
		require.NoError(b, json.Unmarshal(line, &object))
		kind := object.GroupVersionKind()
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		prefix := resource.Resource
		if !scheme.Scheme.Recognizes(kind) {
			if prefix = kind.Group + "/" + prefix; !custom[kind] {
				c.InstallCRD(b, kind.Group, kind.Kind, resource.Resource, object.Namespace != "", kind.Version)
			}
			custom[kind] = true
		}
		s := stored{[]byte(path.Join("/registry", prefix, object.Namespace, object.Name)), bytes.Clone(line)}
		all = append(all, s)
		switch c.kinds[kind.Kind]++; {
		case kind.Kind == "Pod" && c.kinds["Pod"]%10 == 0:
			c.pods = append(c.pods, s)
		case kind.Kind == "Job" && c.kinds["Job"]%10 == 0:
			c.jobs = append(c.jobs, s)
		}
	})
	c.KillAPIServer(b)
	for ; len(all) > 0; all = all[min(len(all), 100):] {
		require.NoError(b, c.put(all[:min(len(all), 100)]))
	}
	c.restart(b)
	return c
}

// restart starts the API server, and waits until its caches are filled.
func (c *cluster) restart(b *testing.B) {
	c.StartAPIServer(b)
	require.Eventually(b, func() bool {
		output, _ := exec.Command(program(us), "audit", "--kubeconfig", c.Kubeconfig, "-o", "prometheus").Output()
		return bytes.Contains(output, []byte("source_state")) && !bytes.Contains(output, []byte(`cause="failed"`))
	}, lab.Patience, lab.Tick)
}

// collectGarbage gives each program the same server. A collection of its large heap takes a second
// of CPU, and would otherwise fall on whichever program runs after the one that made the garbage.
func (c *cluster) collectGarbage(b *testing.B) {
	_, err := c.Client.Discovery().RESTClient().Get().AbsPath("/debug/pprof/heap").Param("gc", "1").DoRaw(b.Context())
	require.NoError(b, err)
}

func (c *cluster) put(objects []stored) error {
	type operation struct {
		Put stored `json:"requestPut"`
	}
	var transaction struct {
		Success []operation `json:"success"`
	}
	for _, object := range objects {
		transaction.Success = append(transaction.Success, operation{object})
	}
	body, err := json.Marshal(transaction)
	if err != nil {
		return err
	}
	response, err := http.Post(c.EtcdURL+"/v3/kv/txn", "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer struct {
		Succeeded bool `json:"succeeded"`
	}
	if err := json.UnmarshalRead(response.Body, &answer); err != nil || !answer.Succeeded {
		return fmt.Errorf("etcd answered %s: %w", response.Status, err)
	}
	return nil
}

// requests counts what the API server has answered, with a verb or, for "", with any.
func (c *cluster) requests(b *testing.B, verb string) (n float64) {
	metrics, err := c.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(b.Context())
	require.NoError(b, err)
	for line := range strings.Lines(string(metrics)) {
		if labels, value, _ := strings.Cut(line, "} "); strings.HasPrefix(line, "apiserver_request_total{") && strings.Contains(labels, `verb="`+verb) {
			n += number(b, value)
		}
	}
	return n
}
