package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// The bearer tokens of a Cluster's two users.
const (
	AdminToken   = "admin-token"
	AuditorToken = "auditor-token"
)

// Options choose the API server.
type Options struct {
	Version string   // a minor that tools/install provides, such as "1.24"; empty for the newest
	Flags   []string // added to kube-apiserver's
}

// Cluster is etcd and kube-apiserver, with no controllers and no nodes.
type Cluster struct {
	URL     string
	Config  *rest.Config // an admin's, as are the clients
	Client  kubernetes.Interface
	Dynamic dynamic.Interface

	Kubeconfig        string // an admin's
	AuditorKubeconfig string // of the user "auditor", who has no rights until RBAC grants some

	EtcdURL string

	command   []string
	apiServer *Process
}

// Start starts a control plane and waits until it is ready. It ends with the test.
func Start(t testing.TB, opts Options) *Cluster {
	t.Helper()
	program := "kube-apiserver"
	if opts.Version != "" {
		program += "-" + opts.Version
	}
	program = Tool(t, program)

	address := FreeAddress(t)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	c := &Cluster{URL: "https://" + address, EtcdURL: startEtcd(t)}
	key := writeSigningKey(t)
	tokens := AdminToken + ",admin,admin,system:masters\n" + AuditorToken + ",auditor,auditor\n"
	c.command = append([]string{
		program, "--etcd-servers", c.EtcdURL, "--cert-dir", t.TempDir(),
		"--bind-address", host, "--advertise-address", host, "--secure-port", port,
		// With Services on loopback, a webhook or APIService never makes the server dial out.
		"--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "127.200.0.0/16",
		"--token-auth-file", WriteFile(t, "tokens.csv", tokens), "--authorization-mode", "RBAC",
		"--service-account-key-file", key, "--service-account-signing-key-file", key, "--service-account-issuer", c.URL,
		"--allow-privileged", "--disable-admission-plugins", "ServiceAccount",
	}, opts.Flags...)

	c.Kubeconfig = WriteKubeconfig(t, c.URL, AdminToken)
	c.AuditorKubeconfig = WriteKubeconfig(t, c.URL, AuditorToken)
	c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	require.NoError(t, err)
	c.Config.QPS = -1
	c.Config.WarningHandler = rest.NoWarnings{}
	c.Client = kubernetes.NewForConfigOrDie(c.Config)
	c.Dynamic = dynamic.NewForConfigOrDie(c.Config)

	// Registered here, so that a server restarted by a subtest outlives that subtest.
	t.Cleanup(func() {
		if c.apiServer != nil {
			c.apiServer.cleanUp(t)
		}
	})
	c.StartAPIServer(t)
	return c
}

// KillAPIServer ends the API server as a crash would. etcd keeps the data.
func (c *Cluster) KillAPIServer(t testing.TB) {
	t.Helper()
	require.NotNil(t, c.apiServer, "the API server is not running")
	c.apiServer.Kill()
	c.apiServer = nil
}

// StartAPIServer starts the API server again, on the same address and data.
func (c *Cluster) StartAPIServer(t testing.TB) {
	t.Helper()
	require.Nil(t, c.apiServer, "the API server is running")
	client, err := rest.HTTPClientFor(c.Config)
	require.NoError(t, err)
	c.apiServer = spawn(t, exec.Command(c.command[0], c.command[1:]...))
	c.apiServer.AwaitOK(t, client, c.URL+"/readyz")
}

// Kubectl runs kubectl as an admin, requires success and returns standard output.
func (c *Cluster) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return Output(t, "kubectl", append([]string{"--kubeconfig", c.Kubeconfig, "--cache-dir", t.TempDir()}, args...)...)
}

// WriteKubeconfig writes a kubeconfig whose one context is named "lab", and returns its path.
func WriteKubeconfig(t testing.TB, serverURL, token string) string {
	t.Helper()
	return WriteFile(t, "kubeconfig", fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: lab
clusters: [{name: lab, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: lab, user: {token: %q}}]
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
`, serverURL, token))
}

func startEtcd(t testing.TB) (url string) {
	t.Helper()
	url = "http://" + FreeAddress(t)
	etcd := Spawn(t, exec.Command(Tool(t, "etcd"), "--data-dir", t.TempDir(), "--unsafe-no-fsync", "--log-level", "error",
		"--listen-client-urls", url, "--advertise-client-urls", url, "--listen-peer-urls", "http://"+FreeAddress(t)))
	etcd.AwaitOK(t, HTTPClient, url+"/health")
	return url
}

func writeSigningKey(t testing.TB) string {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)
	return WriteFile(t, "sa.key", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})))
}
