package deploy_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks"
	"upgrade-auditor/internal/lab"
)

const name = "upgrade-auditor" // of the namespace, the release and every object

func renderChart(t *testing.T, flags ...string) string {
	return lab.Output(t, "helm", append([]string{"template", name, "chart", "--namespace", name}, flags...)...)
}

// withEverythingUncommented copies the manifests and edits them as their comments tell an admin to.
func withEverythingUncommented(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("manifests")))
	for _, file := range []string{"kustomization.yaml", "config.yaml"} {
		path := filepath.Join(dir, file)
		edited := regexp.MustCompile(`(?m)^# (\w+:| )`).ReplaceAllString(read(t, path), "$1")
		require.NoError(t, os.WriteFile(path, []byte(edited), 0o600))
	}
	return dir
}

func TestInstall(t *testing.T) {
	c := lab.Start(t, lab.Options{})
	c.Kubectl(t, "apply", "-k", "manifests") // while there is no CRD
	installCRDs(t, c)

	for _, tc := range []struct {
		name         string
		apply        []string
		readsSecrets bool
	}{
		{"manifests", []string{"-k", "manifests"}, false},
		{"manifests with every optional part", []string{"-k", withEverythingUncommented(t)}, true},
		{"chart", []string{"-f", lab.WriteFile(t, "chart.yaml", renderChart(t))}, false},
		{"chart with every optional part", []string{"-f", lab.WriteFile(t, "chart.yaml", renderChart(t, "--set",
			"readSecrets=true,serviceMonitor.enabled=true,alerts.enabled=true,dashboards.enabled=true,config.teamLabel=team"))}, true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c.Kubectl(t, append([]string{"apply", "--warnings-as-errors"}, tc.apply...)...)
			pod := admittedPod(t, c)
			assertReadOnly(t, c, tc.readsSecrets)

			server := serveAsPod(t, c, pod)
			require.EventuallyWithT(t, func(t *assert.CollectT) {
				var ready []string
				for _, sample := range server.Samples(t, "upgrade_auditor_source_state", nil) {
					if sample.Value == 1 {
						assert.EqualValues(t, "ready", sample.Metric["state"], sample.Metric["resource"])
						ready = append(ready, string(sample.Metric["resource"]))
					}
				}
				assert.Contains(t, ready, "localqueues.kueue.x-k8s.io")
				assert.Equal(t, tc.readsSecrets, slices.Contains(ready, "secrets"))
			}, lab.Patience/4, lab.Tick)
			assert.Empty(t, server.Samples(t, "upgrade_auditor_rule_state", lab.Labels{"cause": "forbidden"}))

			container := pod.Containers[0]
			lab.Get(t, server.URL+container.LivenessProbe.HTTPGet.Path)
			lab.Get(t, server.URL+container.ReadinessProbe.HTTPGet.Path)
		})
	}

	t.Run("chart for another API server, with TLS", func(t *testing.T) {
		chart := renderChart(t, "--set=kubeconfigSecret=karmada,webConfigSecret=web")
		assert.NotContains(t, chart, "ClusterRole")
		c.Apply(t, chart)
		pod := admittedPod(t, c)
		assert.False(t, *pod.AutomountServiceAccountToken)
		assert.NotNil(t, pod.Containers[0].LivenessProbe.TCPSocket)
		for _, mount := range pod.Containers[0].VolumeMounts {
			assert.Contains(t, strings.Join(pod.Containers[0].Args, " "), "="+mount.MountPath+"/")
		}
		_, stderr, code := lab.Run(t, append(pod.Containers[0].Args, "--help")...)
		assert.Zero(t, code, stderr)
	})
}

// installCRDs serves every custom resource that a rule reads, as the auditor asks only for those it discovers.
func installCRDs(t *testing.T, c *lab.Cluster) {
	resources := []audit.Resource{
		audit.API("monitoring.coreos.com", "ServiceMonitor", "servicemonitors", "v1"),
		audit.API("monitoring.coreos.com", "PrometheusRule", "prometheusrules", "v1"),
	}
	for _, input := range (audit.Options{}).Declarations(checks.Packs(), audit.ScopeCluster) {
		resources = append(resources, input.Resource)
	}
	served := strings.Fields(c.Kubectl(t, "api-resources", "-o", "name"))
	for _, r := range resources {
		builtIn := !strings.Contains(r.Group, ".") || scheme.Scheme.IsGroupRegistered(r.Group)
		if builtIn || slices.Contains(served, r.Plural+"."+r.Group) {
			continue
		}
		c.InstallCRD(t, r.Group, r.Kind, r.Plural, true, append(slices.Clone(r.Versions), "v1")[0])
		served = append(served, r.Plural+"."+r.Group)
	}
}

// admittedPod offers the Deployment's Pod to admission, since no controller runs to do so.
func admittedPod(t *testing.T, c *lab.Cluster) corev1.PodSpec {
	deployment, err := c.Client.AppsV1().Deployments(name).Get(t.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	admit := func(change func(*corev1.PodSecurityContext)) error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *deployment.Spec.Template.Spec.DeepCopy()}
		change(pod.Spec.SecurityContext)
		_, err := c.Client.CoreV1().Pods(name).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	require.NoError(t, admit(func(context *corev1.PodSecurityContext) {
		assert.Nil(t, context.RunAsUser, "OpenShift assigns the UID")
	}))
	require.ErrorContains(t, admit(func(context *corev1.PodSecurityContext) { context.RunAsNonRoot = nil }), `PodSecurity "restricted`)
	return deployment.Spec.Template.Spec
}

func assertReadOnly(t *testing.T, c *lab.Cluster, readsSecrets bool) {
	role, err := c.Client.RbacV1().ClusterRoles().Get(t.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	var granted []string
	for _, rule := range role.Rules {
		assert.Subset(t, []string{"get", "list", "watch"}, rule.Verbs)
		granted = slices.Concat(granted, rule.APIGroups, rule.Resources, rule.NonResourceURLs)
	}
	assert.NotContains(t, strings.Join(granted, " "), "*")
	assert.Equal(t, readsSecrets, slices.Contains(granted, "secrets"))
}

// serveAsPod does the kubelet's part: the Pod's arguments, its ConfigMap and its ServiceAccount's token.
// lab.Serve moves the listeners to loopback.
func serveAsPod(t *testing.T, c *lab.Cluster, pod corev1.PodSpec) *lab.Server {
	config, err := c.Client.CoreV1().ConfigMaps(name).Get(t.Context(), pod.Volumes[0].ConfigMap.Name, metav1.GetOptions{})
	require.NoError(t, err)
	volume := t.TempDir()
	for file, content := range config.Data {
		require.NoError(t, os.WriteFile(filepath.Join(volume, file), []byte(content), 0o600))
	}
	token := strings.TrimSpace(c.Kubectl(t, "create", "token", pod.ServiceAccountName, "--namespace", name))

	container := pod.Containers[0]
	require.Equal(t, "serve", container.Args[0])
	args := []string{"--kubeconfig", lab.WriteKubeconfig(t, c.URL, token)}
	for _, arg := range container.Args[1:] {
		if !strings.HasPrefix(arg, "--listen=") {
			args = append(args, strings.Replace(arg, container.VolumeMounts[0].MountPath, volume, 1))
		}
	}
	return lab.Serve(t, args...)
}
