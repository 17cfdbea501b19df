package ui_test

import (
	"context"
	"flag"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/internal/format"
	"upgrade-auditor/internal/format/formattest"
	"upgrade-auditor/internal/lab"
)

var screenshots = flag.String("screenshots", "", "a folder in which to save pictures of the demo's page")

func browser(t *testing.T) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(lab.Tool(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(lab.Patience))
	ctx, cancel := context.WithTimeout(context.Background(), lab.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

func run[T any](ctx context.Context, t *testing.T, action chromedp.Action[T]) T {
	t.Helper()
	result, err := chromedp.Run(ctx, action)
	require.NoError(t, err)
	return result
}

func TestFilteringInABrowser(t *testing.T) {
	server := httptest.NewServer(handler(formattest.Report(t, "prod", "0.4", 250), formattest.Report(t, "dev", "0.3", 0)))
	t.Cleanup(server.Close)
	ctx := browser(t)
	click := func(selector chromedp.CSS) {
		_, err := chromedp.RunResponse(ctx, chromedp.Click(selector))
		require.NoError(t, err)
	}
	text := func(selector chromedp.CSS) string { return run(ctx, t, chromedp.Text(selector)) }

	run(ctx, t, chromedp.Navigate(server.URL))
	click("#fleet tbody a")
	assert.Regexp(t, `prod\s+blocked, 1 unchecked`, text("h1"))

	run(ctx, t, chromedp.SetValue(chromedp.CSS("[name=team]"), "red"))
	click("button")
	click("[rel=next]")
	assert.Equal(t, server.URL+"/?cluster=prod&page=2&team=red#findings", run(ctx, t, chromedp.Location()))
	assert.Contains(t, text(".pager"), "101–125 of 125 findings")

	run(ctx, t, chromedp.Navigate(server.URL+"/?impact=advisory"))
	click(".team")
	assert.Contains(t, text(".finding .name"), format.Plain(formattest.Hostile))
	assert.Zero(t, run(ctx, t, chromedp.Evaluate[int]("document.scripts.length")))
}

func TestTheDemoFitsEveryScreen(t *testing.T) {
	ctx := browser(t)
	demo := lab.Launch(t, "demo")
	demo.AwaitOK(t, lab.HTTPClient, demo.UIURL+"/report.json")
	for _, screen := range []struct {
		name, scheme, background string
		width                    int64
	}{
		{"light", "light", "rgb(246, 247, 249)", 1280},
		{"dark", "dark", "rgb(15, 18, 23)", 1280},
		{"narrow", "light", "rgb(246, 247, 249)", 375},
	} {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
		})
		require.NoError(t, err)
		require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(screen.width, 1000), chromedp.Navigate(demo.UIURL)))
		assert.Positive(t, run(ctx, t, chromedp.Evaluate[int]("document.querySelectorAll('.finding').length")))
		assert.Equal(t, screen.background, run(ctx, t, chromedp.Evaluate[string]("getComputedStyle(document.body).backgroundColor")))
		assert.LessOrEqual(t, run(ctx, t, chromedp.Evaluate[int64]("document.documentElement.scrollWidth")), screen.width, screen.name)
		if *screenshots != "" {
			require.NoError(t, os.WriteFile(filepath.Join(*screenshots, screen.name+".png"), run(ctx, t, chromedp.CaptureScreenshot()), 0o600))
		}
	}
}
