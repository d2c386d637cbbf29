// Package browsertest lets tests use pages in a real browser.
package browsertest

import (
	"context"
	"encoding/json"
	"html"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// Report opens a driver: a page on 127.0.0.1 that uses another in a frame, and by the time it has loaded
// has put what it saw into <pre id="report"> as JSON. The test is skipped if there is no browser.
func Report(t *testing.T, url string) (report map[string][]string) {
	t.Helper()
	browsers := []string{"chromium", "chromium-browser", "google-chrome"}
	found := slices.IndexFunc(browsers, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if found < 0 {
		t.Skipf("none of %v is on PATH", browsers)
	}
	args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--dump-dom"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, browsers[found], append(args, url)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(dom), `<pre id="report">`)
	text, _, _ = strings.Cut(text, "</pre>")
	if err := json.Unmarshal([]byte(html.UnescapeString(text)), &report); err != nil {
		t.Fatalf("the driver gave no report: %v", err)
	}
	return report
}
