package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
	"k8s.io/client-go/util/cert"

	"upgrade-auditor/internal/lab"
)

func statusOf(t *testing.T, client *http.Client, address, host string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	require.NoError(t, err)
	request.Host = host
	response, err := client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestFindingsPage(t *testing.T) {
	t.Parallel()
	const findings = 600
	var jobs strings.Builder
	for i := range findings {
		jobs.WriteString(badJob(fmt.Sprintf("team-%d", i), fmt.Sprintf("train-%d-x", i)))
	}
	server := lab.Serve(t, "-f", lab.WriteFile(t, "jobs.yaml", jobs.String()))

	t.Run("the report is not capped, as the metrics are", func(t *testing.T) {
		assert.Len(t, reported(servedReport(t, server), badQueueRule), findings)
		assert.Len(t, server.Samples(t, metric+"violation_info", nil), 500)
		server.AwaitMetric(t, metric+"dropped_series", lab.Labels{"family": "violation_info"}, findings-500)
	})
	t.Run("a link filters", func(t *testing.T) {
		page := lab.Get(t, server.UIURL+"/?namespace=team-599")
		assert.Contains(t, page, "train-599-x")
		assert.NotContains(t, page, "train-0-x")
	})
	t.Run("a foreign Host is refused", func(t *testing.T) {
		for _, path := range []string{"/", "/report.json"} {
			assert.Equal(t, http.StatusForbidden, statusOf(t, lab.HTTPClient, server.UIURL+path, "auditor.example.com"))
			assert.Equal(t, http.StatusOK, statusOf(t, lab.HTTPClient, server.UIURL+path, "localhost:8080"))
		}
	})
	t.Run("the metrics listener has no report", func(t *testing.T) {
		assert.Equal(t, http.StatusNotFound, statusOf(t, lab.HTTPClient, server.URL+"/report.json", ""))
	})
}

func TestTLSAndAuthentication(t *testing.T) {
	t.Parallel()
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	require.NoError(t, err)
	server := lab.Launch(t, "demo", "--web-config-file", lab.WriteFile(t, "web.yaml", fmt.Sprintf(
		"tls_server_config: {cert_file: %q, key_file: %q}\nbasic_auth_users: {prometheus: %q}",
		lab.WriteFile(t, "tls.crt", string(certificate)), lab.WriteFile(t, "tls.key", string(key)), hash)))

	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(certificate))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	metricsAs := func(user *url.Userinfo) string {
		return (&url.URL{Scheme: "https", User: user, Host: strings.TrimPrefix(server.URL, "http://"), Path: "/metrics"}).String()
	}
	server.AwaitOK(t, client, metricsAs(url.UserPassword("prometheus", "right")))
	assert.Equal(t, http.StatusUnauthorized, statusOf(t, client, metricsAs(url.UserPassword("prometheus", "wrong")), ""))
	assert.Equal(t, http.StatusUnauthorized, statusOf(t, client, metricsAs(nil), ""))
	assert.Equal(t, http.StatusBadRequest, statusOf(t, client, server.MetricsURL, ""), "plain HTTP")
}
