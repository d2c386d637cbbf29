package recommend

import (
	"context"
	"iter"
	"strings"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/graph"
	"github.com/medley/medley/data/table"
)

type failer interface {
	Helper()
	Fatal(...any)
}

// graphOf reads facts as "head|relation|tail".
func graphOf(facts ...string) *graph.Graph {
	g := &graph.Graph{}
	for i, fact := range facts {
		cells := strings.Split(fact, "|")
		g.AddTriple(graph.Triple{Head: cells[0], Relation: cells[1], Tail: cells[2], Score: 1, Source: data.Position{File: "facts", Line: i + 1}})
	}
	return g
}

func rowsOf(lines ...string) iter.Seq2[table.Record, error] {
	return func(yield func(table.Record, error) bool) {
		for i, line := range lines {
			if !yield(table.Record{Position: data.Position{File: "stays", Line: i + 1}, Cells: strings.Split(line, ",")}, nil) {
				return
			}
		}
	}
}

func mustNew(t failer, g *graph.Graph, options Options) *Recommender {
	t.Helper()
	r, err := New(context.Background(), g, options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// outline gives "a:safety b:safety / excluded".
func outline(a Advice) string {
	var words []string
	for _, s := range a.Suggestions {
		words = append(words, s.Drug+":"+strings.Fields(s.Safety)[0])
	}
	words = append(words, "/")
	for _, e := range a.Excluded {
		words = append(words, e.Drug)
	}
	return strings.Join(words, " ")
}

func having(conditions ...string) Patient { return Patient{Conditions: conditions} }
