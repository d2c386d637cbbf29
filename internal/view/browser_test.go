package view

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/corpus"
)

// browse has a browser use the page through a driver in testdata, and returns the driver's report.
func browse(t *testing.T, driver string, page interface{ Write(io.Writer) error }) (report map[string][]string) {
	browsers := []string{"chromium", "chromium-browser", "google-chrome"}
	found := slices.IndexFunc(browsers, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if found < 0 {
		t.Skipf("none of %v is on PATH", browsers)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			http.ServeFile(w, r, "testdata/"+driver)
		case "/page":
			if err := page.Write(w); err != nil {
				t.Error(err)
			}
		default:
			t.Errorf("the page fetched %s", r.URL)
		}
	}))
	defer server.Close()
	args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--dump-dom"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, browsers[found], append(args, server.URL)...).Output()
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

func TestInBrowser(t *testing.T) {
	const markup = `"'></script></title><!--<img src=/planted><script>document.title=1</script>`
	rash := data.Entity{ID: markup, Label: markup, Spans: []data.Span{{6, 8}}, Score: 0.5, Assertion: "negated", Cue: &data.Cue{Span: data.Span{3, 5}, Text: "no"}}
	pain := mention("T2", "Pain", data.Span{10, 14}, data.Span{25, 28})
	first := data.Document{ID: markup, Text: "🙂𠀀 no 皮疹; left and right arm\r\n" + markup,
		Entities: []data.Entity{rash, pain}, Relations: []data.Relation{{Label: markup, Head: "T2", Tail: markup}}}
	docs := []data.Document{first}
	for i := range 29 {
		docs = append(docs, data.Document{ID: fmt.Sprint("note ", i), Text: "gout", Entities: []data.Entity{mention("T1", "__proto__", data.Span{0, 4})}})
	}
	gold := slices.Clone(docs)
	gold[0].Entities, gold[0].Relations = []data.Entity{rash}, nil
	page, err := New(markup, corpus.Of(docs...), corpus.Of(gold...))
	if err != nil {
		t.Fatal(err)
	}
	want := map[string][]string{
		"title": {markup, markup}, "id": {markup}, "planted": {}, "astray": {},
		"lines":  {"🙂𠀀 no 皮疹; left and right arm  ", markup},
		"marked": {"皮疹", "left", "arm"}, "cues": {"no"}, "links": {"dotted"},
		"tags":      {"✓" + markup + "0.50✕ negated", "+ spuriousPain(2 parts)"},
		"relations": {"left … arm— " + markup + " →皮疹 ✕ negated"},
		"detail":    {markup + " “皮疹”  ·  ✕ negated, from “no”  ·  score 0.500  ·  ✓ correct  ·  " + markup + " at 6–8"},
		"ranges": {"1–25 of 30 documents", "26–30 of 30 documents", "1–1 of 1 document that the filters leave",
			"1–25 of 30 documents", "1–10 of 10 documents that the filters leave"},
	}
	if diff := cmp.Diff(want, browse(t, "driver.html", page)); diff != "" {
		t.Error(diff)
	}
}
