package relation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/score"
	"github.com/medley/medley/engine/enginetest"
)

var treatments = must(newSchema([]string{"treats"}, []signature{{"treats", "Drug", "Disease"}}))

func TestCandidatesGoByTypeAndDistance(t *testing.T) {
	p := located(tagged("[a|Drug], [b|Drug] x-y [c|Disease]\n[d|Dose] z [ee|Disease]. Then [f|Drug]"))
	for _, c := range []struct {
		limits
		want  string
		tally score.Pairs
	}{
		{limits{Most: place{9, 9, 9}}, "T1T3 T1T5 T2T3 T2T5 T3T6 T5T6", score.Pairs{Candidates: 6, ByType: 9}},
		{limits{Least: 3, Most: place{5, 9, 9}}, "T1T3 T2T5 T3T6", score.Pairs{Candidates: 3, ByType: 3, ByDistance: 9}},
		{limits{Most: place{9, 0, 9}}, "T1T3 T1T5 T2T3 T2T5", score.Pairs{Candidates: 4, ByType: 6, ByDistance: 5}},
		{limits{Most: place{9, 9, 0}}, "T1T3 T2T3 T5T6", score.Pairs{Candidates: 3, ByType: 3, ByDistance: 9}},
	} {
		if got := idsOf(must(p.candidates(treatments, c.limits))); got != c.want || p.tally != c.tally {
			t.Errorf("%+v gave %s, %+v", c.limits, got, p.tally)
		}
	}
}

func TestTwoConceptsAreReadInTheirSentencesOrAtTheirClosest(t *testing.T) {
	p := located(tagged("[a|Drug=1] for [bb|Disease=2]. So [c|Drug=1] for [dd|Disease=2]. And [e|Disease=3]."))
	if got := idsOf(must(p.candidates(treatments, limits{Most: place{99, 9, 9}, ByConcept: true}))); got != "T1T2 T3T4 T3T5" || p.tally.Repeats != 3 {
		t.Errorf("got %s, %+v", got, p.tally)
	}
}

func TestLimitsComeFromTheData(t *testing.T) {
	device := enginetest.CPU(t)
	line := "[aspirin|Drug] was given for [gout|Disease]\n"
	for text, want := range map[string]place{line: {50, 0, unlimited}, line + "a to\n" + line: {3, 0, 0}} {
		doc := tagged(text, "treats T1 T2", "treats T3 T4")
		doc.Relations = doc.Relations[:len(doc.Entities)/2]
		if got := fitted(t, device, encoderArch, slices.Repeat([]data.Document{doc}, 30), Options{Epochs: 1}).manifest.Settings.Limits.Most; got != want {
			t.Errorf("%q gave %v, want %v", text, got, want)
		}
	}
}

func TestTheWindowIsCentredOnThePair(t *testing.T) {
	m := open(t, enginetest.CPU(t), "cnn")
	count := func(from, to int) (text string) {
		for i := from; i <= to; i++ {
			text += fmt.Sprint(" ", i, " ")
		}
		return text
	}
	for _, c := range []struct {
		windowing
		text, want string
	}{
		{windowing{16, 0}, "No. Give [a|Drug] for [b|Disease], now. Stop.", "No . Give a for b , now ."},
		{windowing{16, 2}, "x y, z [a|Drug] [b|Disease] p-q r", "y , z a b p - q"},
		{windowing{16, 0}, count(1, 20) + "[a|Drug] [b|Disease]" + count(1, 20), count(14, 20) + "a b" + count(1, 7)},
		{windowing{16, 0}, "[a|Drug] [b|Disease]" + count(1, 20), "a b" + count(1, 14)},
		{windowing{16, 0}, count(1, 9) + "[a|Drug]" + count(1, 20) + "[b|Disease] c", count(7, 9) + "a" + count(1, 4) + count(15, 20) + "b c"},
	} {
		m.manifest.Settings.windowing = c.windowing
		p := located(tagged(c.text))
		pairs := must(p.candidates(m.schema, m.manifest.Settings.Limits))
		m.frame(p, pairs)
		var got []string
		for at := range pairs[0].window.all() {
			got = append(got, p.Text[p.tokens[at].Start:p.tokens[at].End])
		}
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%q gave %v", c.text, got)
		}
	}
}

// Entities may nest, cross, have gaps, start inside a word, hold no token, or be longer than the window.
func TestEveryPairGetsItsMarkersAndAnAnswer(t *testing.T) {
	device, random := enginetest.CPU(t), rand.New(rand.NewPCG(1, 2))
	encoder, cnn := open(t, device, "encoder"), open(t, device, "cnn")
	encoder.manifest.Settings.Window, cnn.manifest.Settings.Window = minWindow, minWindow
	e, words := encoder.network.(*encoderNetwork), []string{"gout ", "zebra", "\u200b", "查", ", ", "é\n"}
	for range 150 {
		var doc data.Document
		for range 2 + random.IntN(30) {
			doc.Text += words[random.IntN(len(words))]
		}
		for text := data.NewText(doc.Text); len(doc.Entities) < 2; {
			cuts := []int{random.IntN(text.Len()), random.IntN(text.Len() + 1), random.IntN(text.Len()), random.IntN(text.Len() + 1)}
			slices.Sort(cuts[:2+2*random.IntN(2)])
			spans, i := []data.Span{{cuts[0], cuts[1]}, {cuts[2], cuts[3]}}, len(doc.Entities)
			if e, err := text.Mend(data.Entity{ID: data.EntityID(i), Label: []string{"Drug", "Disease"}[i], Spans: spans[:1+random.IntN(2)]}); err == nil {
				doc.Entities = append(doc.Entities, e)
			}
		}
		p := located(doc)
		pairs := must(p.candidates(encoder.schema, encoder.manifest.Settings.Limits))
		encoder.frame(p, pairs)
		ids, marks, members := make([]int32, minWindow), make([]int32, minWindow), make([]int32, minWindow)
		length := e.lay(pairs[0], ids, marks, members)
		for i, m := range pairs[0].mentions() {
			opens, closes := slices.Index(marks, e.mark(m, i, opening)), slices.Index(marks, e.mark(m, i, closing))
			for at, member := range members {
				if length != encoder.tokens(pairs[0]) || opens < 0 || closes < opens || member&e.insides[i] != 0 && (at < opens || at > closes) {
					t.Fatalf("%+v gave marks %v and members %v", doc, marks, members)
				}
			}
		}
		for _, m := range []*Model{encoder, cnn} {
			if got := predict(t, m, Choices{Threshold: 1e-9}, doc)[0].Relations; len(got) != 1 || got[0].Head != "T1" {
				t.Fatalf("%+v gave %v", doc, got)
			}
		}
	}
}

func TestACrowdOfEntitiesIsRefused(t *testing.T) {
	doc := data.Document{Text: "gout"}
	for i := range 2100 {
		doc.Entities = append(doc.Entities, data.Entity{ID: data.EntityID(i), Label: "Disease", Spans: []data.Span{{0, 4}}})
	}
	if _, err := located(doc).candidates(treatments, limits{}); !strings.Contains(fmt.Sprint(err), "more than 2000000 pairs") {
		t.Errorf("got %v", err)
	}
}
