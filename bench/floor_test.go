//go:build linux

package bench

import (
	"crypto/tls"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"upgrade-auditor/internal/lab"
)

type loggedRequest struct {
	URI    string `json:"uri"`
	Accept string `json:"accept"`
}

// firstRequests returns the lists that the exporter makes before its first audit.
func (c *cluster) firstRequests(b *testing.B) (requests []loggedRequest) {
	e := c.startExporter(b, us, "--log-level", "debug", "--log-format", "json")
	e.Kill()
	for line := range strings.Lines(e.Logs()) {
		var r loggedRequest
		if json.Unmarshal([]byte(line), &r) == nil && r.URI != "" && !strings.Contains(r.URI, "watch=true") {
			requests = append(requests, r)
		}
	}
	require.NotEmpty(b, requests)
	return requests
}

// download is the floor under the start: the time to receive the same responses, without even unzipping them.
func (c *cluster) download(b *testing.B, requests []loggedRequest) time.Duration {
	const atOnce = 8
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, MaxIdleConnsPerHost: atOnce}
	defer transport.CloseIdleConnections()
	var group errgroup.Group
	group.SetLimit(atOnce)
	start := time.Now()
	for _, r := range requests {
		request, err := http.NewRequest(http.MethodGet, c.URL+r.URI, nil)
		require.NoError(b, err)
		request.Header = http.Header{"Accept": {r.Accept}, "Accept-Encoding": {"gzip"}, "Authorization": {"Bearer " + lab.AdminToken}}
		group.Go(func() error {
			response, err := transport.RoundTrip(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			_, err = io.Copy(io.Discard, response.Body)
			return err
		})
	}
	require.NoError(b, group.Wait())
	return time.Since(start)
}
