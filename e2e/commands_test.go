package e2e

import (
	"encoding/json"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/internal/lab"
)

func TestBadInputGivesOneLine(t *testing.T) {
	t.Parallel()
	job := lab.WriteFile(t, "job.yaml", badJob("ml", "train"))
	config := func(content string) string { return "--config=" + lab.WriteFile(t, "config.yaml", content) }
	dead := lab.FreeAddress(t)
	kubeconfig := "--kubeconfig=" + lab.WriteKubeconfig(t, "https://"+dead, "token")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()

	for name, tc := range map[string]struct {
		args []string
		want string
	}{
		"command":            {[]string{"audti"}, "audit"},
		"flag":               {[]string{"audit", "--targt=kueue=0.19"}, `did you mean "--target"`},
		"path without -f":    {[]string{"audit", job}, "with its own -f"},
		"target form":        {[]string{"audit", "--target=0.19"}, "PACK=VERSION"},
		"target pack":        {[]string{"audit", "--target=kueu=0.19"}, `--target: unknown pack "kueu"; did you mean "kueue"`},
		"target version":     {[]string{"audit", "--target=kueue=new"}, `"new"`},
		"rule glob":          {[]string{"audit", "--rules=kueu.*"}, `did you mean "kueue.*"`},
		"rule id":            {[]string{"rules", "kueue.job.queue-name-invald"}, badQueueRule},
		"format":             {[]string{"audit", "-o=jsn"}, `did you mean "json"`},
		"impact":             {[]string{"audit", "--fail-on=block"}, `did you mean "blocking"`},
		"cron spec":          {[]string{"serve", "--schedule=61 * * * *"}, "61 * * * *"},
		"address in use":     {[]string{"demo", "--listen", taken.Addr().String()}, "--listen"},
		"web configuration":  {[]string{"demo", "--web-config-file", lab.WriteFile(t, "web.yaml", "tls: yes")}, "web.yaml"},
		"no cluster":         {[]string{"audit"}, "no cluster is configured"},
		"missing kubeconfig": {[]string{"audit", "--kubeconfig=absent.yaml"}, "absent.yaml"},
		"broken kubeconfig":  {[]string{"serve", "--kubeconfig", lab.WriteFile(t, "broken", "clusters: [")}, "broken"},
		"context":            {[]string{"audit", kubeconfig, "--context=lap"}, `did you mean "lab"`},
		"unreachable server": {[]string{"audit", kubeconfig}, dead},
		"missing file":       {[]string{"audit", "-f", "absent.yaml"}, "absent.yaml"},
		"broken file":        {[]string{"audit", "-f", lab.WriteFile(t, "broken.yaml", "kind: Job\napiVersion: batch/v1\nmetadata: a: b\n")}, "broken.yaml:3"},
		"configuration key":  {[]string{"audit", "-f", job, config("\nteamLable: team")}, `config.yaml:2: unknown key "teamLable"; did you mean "teamLabel"`},
		"waiver":             {[]string{"audit", "-f", job, config("waivers:\n- {name: a, rule: '*', reason: b}")}, "config.yaml:2: waivers[0].expires"},
		"expression": {
			[]string{"audit", "-f", job, config("customRules:\n- {id: custom.a, resource: v1/pods, impact: advisory, expression: 'object.'}")},
			"config.yaml:2: customRules[0].expression",
		},
	} {
		t.Run(name, func(t *testing.T) {
			stdout, stderr, code := lab.Run(t, tc.args...)
			assert.Empty(t, stdout)
			assert.Equal(t, 2, code)
			assert.Regexp(t, `^upgrade-auditor: .+\n$`, stderr)
			assert.Contains(t, stderr, tc.want)
		})
	}
}

func TestBadFileHidesNoFinding(t *testing.T) {
	t.Parallel()
	stdout, stderr, code := lab.Run(t, "audit", "-o=json", "-f", "absent.yaml", "-f", lab.WriteFile(t, "job.yaml", badJob("ml", "train")))
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, "absent.yaml")
	assert.Equal(t, []string{"train"}, reported(decodeReports(t, stdout)[0], badQueueRule))
}

func TestFailOn(t *testing.T) {
	t.Parallel()
	annotated := lab.WriteFile(t, "job.yaml", strings.Replace(queuedJob("ml", "train", "gpu", true), "labels:", "annotations:", 1))
	for _, tc := range []struct {
		target, failOn string
		want           int
	}{{"0.14", "blocking", 0}, {"0.14", "advisory", 1}, {"0.15", "blocking", 1}, {"0.15", "prohibited", 0}, {"0.99", "prohibited", 3}} {
		_, code := runAudit(t, "-f", annotated, "--target=kueue="+tc.target, "--fail-on", tc.failOn)
		assert.Equal(t, tc.want, code, "%+v", tc)
	}
}

func TestDescribingCommands(t *testing.T) {
	t.Parallel()
	output := func(args ...string) string {
		stdout, stderr, code := lab.Run(t, args...)
		require.Zero(t, code, stderr)
		return stdout
	}
	var rules []struct{ ID string }
	require.NoError(t, json.Unmarshal([]byte(output("rules", "-o=json", "--rules", badQueueRule)), &rules))
	assert.Equal(t, []struct{ ID string }{{badQueueRule}}, rules)
	assert.Contains(t, output("rules", badQueueRule), "jobs.batch")
	assert.Regexp(t, `^upgrade-auditor \S+`, output("version"))
	assert.NotContains(t, output("rbac"), "secrets")
	assert.Contains(t, output("rbac", "--read-secrets"), "secrets")
	assert.NotContains(t, output("rbac", "--rules=kueue.*"), "karmada")
}
