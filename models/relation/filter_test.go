package relation

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/conllu"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/engine/enginetest"
)

// distant has ten true examples of each class, then the others.
func distant(others ...[2]string) (docs []data.Document) {
	for i, example := range append(slices.Repeat([][2]string{{"was given for", "treats T1 T2"}, {"and", ""}}, 10), others...) {
		docs = append(docs, tagged(fmt.Sprintf("[d%d|Drug] %s [gout|Disease]", i, example[0]), example[1]))
		docs[i].ID = fmt.Sprint(i)
	}
	return docs
}

func doubted(t *testing.T, docs []data.Document, phrases map[string][]string) (ids []string) {
	filter := &Filter{phrases, func(s Suspect) { ids = append(ids, s.ID+" is "+s.Likelier) }}
	m := fitted(t, enginetest.CPU(t), encoderArch, docs, Options{Epochs: 1, BatchSize: 1, Filter: filter})
	if steps := m.manifest.Settings.History.Steps; steps != len(docs)-len(ids) {
		t.Errorf("%d of %d pairs were trained on, with %d left out", steps, len(docs), len(ids))
	}
	return ids
}

func TestTheFilterLeavesOutLabelsThatTheWordsDeny(t *testing.T) {
	docs := distant([2]string{"and", "treats T1 T2"}, [2]string{"is given for", ""}, [2]string{"relieves", ""}, [2]string{"", "treats T1 T2"})
	if got := fmt.Sprint(doubted(t, docs, nil)); got != "[20 is  21 is treats]" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(doubted(t, docs, map[string][]string{"treats": {"Relieved"}})); got != "[20 is  21 is treats 22 is treats]" {
		t.Errorf("with a phrase, got %s", got)
	}
}

func TestPairsOfTheSameConceptsDoNotVouchForEachOther(t *testing.T) {
	docs := distant()
	docs = append(docs, slices.Repeat([]data.Document{tagged("[x|Drug] and [y|Disease]", "treats T1 T2")}, 10)...)
	if got := doubted(t, docs, nil); len(got) < 10 {
		t.Errorf("got %v", got)
	}
}

func TestTheLinkFollowsAParse(t *testing.T) {
	doc := tagged("[Folic acid|Drug] , which nurses like , helps in [gout|Disease] . So [rash|Disease]")
	var parse []conllu.Word
	for i, word := range strings.Fields(doc.Text) {
		start := 0
		if i > 0 {
			start = parse[i-1].Span().End() + 1
		}
		parse = append(parse, conllu.Word{start, start + len(word), []int{1, 7, 5, 5, 5, 1, 5, -1, 9, 7, 7, 12, -1}[i]})
	}
	for _, want := range []string{"[[help in like nurs which] [gout help in like nurs so which]]", "[[help in like] [gout help in like nurs so which]]"} {
		pairs := must(located(doc).candidates(treatments, limits{Most: place{99, 9, 9}}))
		if got := fmt.Sprint(must(linksOf(pairs))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		doc.Fields = data.WithField(nil, conllu.Field, parse)
	}
}

func FuzzPhrases(f *testing.F) {
	f.Add("# note\ntreats\tis given for\r\n\ncauses \t\"leads to, at times\"\t")
	f.Fuzz(func(t *testing.T, text string) {
		var filter Filter
		err := filter.ReadPhrases(input.Lines(bufio.NewReader(strings.NewReader(text)), "f"))
		for label, phrases := range filter.Phrases {
			if err == nil && slices.ContainsFunc(phrases, func(phrase string) bool { return stems(phrase) == nil }) {
				t.Errorf("%q has the phrases %q", label, phrases)
			}
		}
	})
}
