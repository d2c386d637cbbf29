package view

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/graph"
)

const plantedMarkup = `"'></title></svg><img src=/planted><script>document.title=1</script>`

// crowded has a drug with many side effects, one of which leads further, and one contraindication.
func crowded() *graph.Graph {
	g := &graph.Graph{}
	drug := g.AddNode(graph.Node{Name: "二甲双胍", Type: "Drug"})
	for i := range 20 {
		g.AddEdge(drug, "side effect", g.AddNode(graph.Node{Name: fmt.Sprint(i, strings.Repeat("W", 3*i))}), graph.Evidence{Document: "d", Score: 1})
		g.AddEdge(g.AddNode(graph.Node{Name: fmt.Sprint("other ", i)}), "side effect", 1, graph.Evidence{Document: "d", Score: 1})
	}
	g.AddEdge(drug, plantedMarkup, g.AddNode(graph.Node{Name: plantedMarkup, Type: plantedMarkup, Aliases: []string{plantedMarkup}}), graph.Evidence{
		Document: plantedMarkup, Head: []data.Span{{12, 16}}, Tail: []data.Span{{19, 22}}, Score: 0.5, Sentence: "🙂 二甲双胍禁用于<b>", SentenceStart: 10})
	return g
}

func TestALimitHidesNoRelation(t *testing.T) {
	page := NewNeighbourhood("", crowded(), []int{0}, 1, 3)
	if page.NodesLeft != 19 || len(page.Relations) != 2 || !slices.ContainsFunc(page.Boxes, func(b box) bool { return b.Name == plantedMarkup }) {
		t.Errorf("got %+v", page)
	}
}

func TestNeighbourhoodInBrowser(t *testing.T) {
	want := map[string][]string{
		"title": {plantedMarkup}, "planted": {}, "centre": {"二甲双胍 Drug"}, "styled": {"none"}, "overlapping": {}, "overflowing": {},
		"marked": {"二甲双胍", "<b>"}, "source": {plantedMarkup + " at 12–16 and 19–22 · score 0.50"},
	}
	page := NewNeighbourhood(plantedMarkup, crowded(), []int{0}, 2, 100)
	if diff := cmp.Diff(want, browse(t, "graph-driver.html", page)); diff != "" || len(page.Boxes) != 42 {
		t.Error(diff, len(page.Boxes))
	}
}
