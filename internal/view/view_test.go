package view

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/corpus"
)

func mention(id, label string, spans ...data.Span) data.Entity {
	return data.Entity{ID: id, Label: label, Spans: spans}
}

func TestOutcomes(t *testing.T) {
	text := strings.Repeat("x", 60)
	predicted := data.Document{Text: text, Entities: []data.Entity{
		mention("e", "A", data.Span{44, 46}), // in the gap of a gold one
		mention("a", "A", data.Span{0, 4}), mention("twin", "A", data.Span{0, 4}), mention("b", "A", data.Span{10, 14}),
		mention("c", "A", data.Span{20, 24}), mention("d", "A", data.Span{30, 34}),
	}, Relations: []data.Relation{{Label: "r", Head: "twin", Tail: "a"}, {Label: "r", Head: "a", Tail: "b"}, {Label: "r", Head: "a", Tail: "lost"}}}
	gold := data.Document{Text: text, Entities: []data.Entity{
		mention("1", "A", data.Span{0, 4}), mention("2", "B", data.Span{10, 14}), mention("3", "A", data.Span{18, 22}),
		mention("4", "B", data.Span{31, 34}), mention("5", "A", data.Span{40, 42}, data.Span{48, 50}),
	}, Relations: []data.Relation{{Label: "r", Head: "1", Tail: "1"}, {Label: "r", Head: "1", Tail: "2"}}}

	d := compare(predicted, gold, true)
	var got []string
	for _, e := range d.Entities {
		got = append(got, e.ID+" "+string(e.Outcome))
	}
	for _, r := range d.Relations {
		got = append(got, fmt.Sprintf("%s-%s %s", d.Entities[r.Head].ID, d.Entities[r.Tail].ID, r.Outcome))
	}
	want := []string{"a correct", "b label", "c boundary", "d spurious", "e spurious", "2 label", "3 boundary", "4 missed", "5 missed",
		"a-a correct", "a-b spurious", "a-2 missed"}
	if diff := cmp.Diff(want, got); diff != "" || d.Skipped != 1 {
		t.Errorf("%d skipped\n%s", d.Skipped, diff)
	}
}

func TestOutcomesAddUpToTheScore(t *testing.T) {
	entities := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) data.Entity {
		start := rapid.IntRange(0, 6).Draw(t, "start")
		return mention("", rapid.SampledFrom([]string{"A", "B"}).Draw(t, "label"), data.Span{start, start + rapid.IntRange(1, 3).Draw(t, "length")})
	}), 1, 12)
	rapid.Check(t, func(t *rapid.T) {
		side := func() corpus.Stream {
			return corpus.Of(data.Document{Text: "123456789", Entities: entities.Draw(t, "entities")})
		}
		page, err := New("", side(), side())
		if err != nil {
			t.Fatal(err)
		}
		counts := map[outcome]int{}
		for _, e := range page.documents[0].Entities {
			counts[e.Outcome]++
		}
		both := counts[correct] + (counts[wrongLabel]+counts[wrongBoundary])/2
		if s := page.scores; counts[correct] != s.Correct || both+counts[spurious] != s.Predicted || both+counts[missed] != s.Gold {
			t.Errorf("%v against %+v", counts, s.Counts)
		}
	})
}

// documentsOf makes a file of documents from "id=text id=text".
func documentsOf(file, list string) (docs []data.Document) {
	for i, item := range strings.Fields(list) {
		id, text, _ := strings.Cut(item, "=")
		docs = append(docs, data.Document{ID: id, Text: text, Source: data.Position{File: file, Line: i + 1}})
	}
	return docs
}

func TestPairDocuments(t *testing.T) {
	for _, c := range []struct{ docs, gold, want string }{
		{"x=same b=same c=other", "z=other b=same a=same", "a b z "},
		{"1=p 2=q", "1=q 2=p", "2 1 "},
		{"a=p", "a=q", "in:1 has the id of gold:1 but another text"},
		{"a=p b=q", "a=p", "in:2 matches no gold document"},
		{"a=p", "a=p b=q", "gold:2 is a gold document with no prediction"},
	} {
		paired, err := pairDocuments(documentsOf("in", c.docs), documentsOf("gold", c.gold))
		got := ""
		for _, doc := range paired {
			got += doc.ID + " "
		}
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s against %s: %s", c.docs, c.gold, got)
		}
	}
}

func TestLimitsStopTheReading(t *testing.T) {
	for want, doc := range map[string]data.Document{
		"at most 20000 documents":                   {},
		"at most 500000 characters in one document": {Text: strings.Repeat("x", MaxDocumentCharacters+1)},
		"at most 500000 entities":                   {Entities: make([]data.Entity, 1000)},
	} {
		endless := func(yield func(data.Document, error) bool) {
			for yield(doc, nil) {
			}
		}
		if _, err := New("", endless, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCueOutOfPlaceIsNotMarked(t *testing.T) {
	cues := []data.Cue{{Span: data.Span{0, 2}, Text: "no"}, {Span: data.Span{1, 3}, Text: "no"}, {Span: data.Span{-1, 2}, Text: "no"}, {Span: data.Span{0, 99}}}
	var marked []bool
	for _, cue := range cues {
		marked = append(marked, describeEntity(data.Entity{Cue: &cue}, data.NewText("no gout")).Cue != nil)
	}
	if !slices.Equal(marked, []bool{true, false, false, false}) {
		t.Error(marked)
	}
}
