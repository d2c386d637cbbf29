package view

import (
	"fmt"
	"slices"

	"github.com/medley/medley/data"
)

// outcome is how an annotation fares against gold. The script has the same names.
type outcome string

const (
	correct       outcome = "correct"
	wrongLabel    outcome = "label"    // the same spans under another label
	wrongBoundary outcome = "boundary" // the same label on overlapping spans
	spurious      outcome = "spurious"
	missed        outcome = "missed"
)

// pairDocuments returns each document's gold one: that with its id and text, or else with its text.
func pairDocuments(docs, gold []data.Document) ([]data.Document, error) {
	type key struct{ id, text string }
	paired, done, taken := make([]data.Document, len(docs)), make([]bool, len(docs)), make([]bool, len(gold))
	for _, keyOf := range []func(data.Document) key{
		func(d data.Document) key { return key{d.ID, d.Text} },
		func(d data.Document) key { return key{text: d.Text} },
	} {
		waiting := map[key][]int{}
		for j, g := range gold {
			if !taken[j] {
				waiting[keyOf(g)] = append(waiting[keyOf(g)], j)
			}
		}
		for i, doc := range docs {
			if queue := waiting[keyOf(doc)]; !done[i] && len(queue) > 0 {
				paired[i], done[i], taken[queue[0]], waiting[keyOf(doc)] = gold[queue[0]], true, true, queue[1:]
			}
		}
	}
	sizes := fmt.Sprintf("the input has %d documents and the gold %d, and they must hold the same texts", len(docs), len(gold))
	if i := slices.Index(done, false); i >= 0 {
		for j, g := range gold {
			if !taken[j] && g.ID == docs[i].ID {
				return nil, fmt.Errorf("%v has the id of %v but another text, so their offsets cannot be compared", docs[i].Source, g.Source)
			}
		}
		return nil, fmt.Errorf("%v matches no gold document by id or text: %s", docs[i].Source, sizes)
	}
	if j := slices.Index(taken, false); j >= 0 {
		return nil, fmt.Errorf("%v is a gold document with no prediction: %s", gold[j].Source, sizes)
	}
	return paired, nil
}

func hasRelations(docs []data.Document) bool {
	return slices.ContainsFunc(docs, func(d data.Document) bool { return len(d.Relations) > 0 })
}

// compare merges a document with its gold one. As in the score, an entity listed twice counts once.
func compare(doc, gold data.Document, judgeRelations bool) document {
	d := document{ID: doc.ID, Text: doc.Text, Skipped: len(doc.BadSpans) + len(gold.BadSpans)}
	type key struct{ label, spans string }
	text, known := data.NewText(doc.Text), map[key]int{}
	add := func(entities []data.Entity, alone outcome) map[string]int {
		places := map[string]int{}
		for _, e := range inTextOrder(entities) {
			k := key{e.Label, fmt.Sprint(e.Spans)}
			if at, ok := known[k]; !ok {
				shown := describeEntity(e, text)
				shown.Outcome, shown.Gold = alone, alone == missed
				known[k], d.Entities = len(d.Entities), append(d.Entities, shown)
			} else if twin := &d.Entities[at]; alone == missed && !twin.Gold {
				if twin.Outcome = correct; e.Assertion != twin.Assertion && twin.Assertion != "" {
					twin.GoldAssertion = e.Assertion
				}
			}
			places[e.ID] = known[k]
		}
		return places
	}
	predicted := d.resolve(doc.Relations, add(doc.Entities, spurious))
	firstGold := len(d.Entities)
	wanted := d.resolve(gold.Relations, add(gold.Entities, missed))
	d.pairErrors(firstGold, wrongLabel, func(a, b *entity) bool { return slices.Equal(a.Spans, b.Spans) })
	d.pairErrors(firstGold, wrongBoundary, func(a, b *entity) bool { return a.Label == b.Label && overlap(a.Spans, b.Spans) })
	d.Relations = mergeRelations(predicted, wanted, judgeRelations)
	return d
}

// pairErrors joins each spurious entity to the first missed one that is alike. The predicted
// entities come before firstGold, and each side is in text order.
func (d *document) pairErrors(firstGold int, found outcome, alike func(a, b *entity) bool) {
	from := firstGold
	for i := range firstGold {
		e := &d.Entities[i]
		for from < len(d.Entities) && d.Entities[from].end() <= e.start() {
			from++
		}
		for j := from; e.Outcome == spurious && j < len(d.Entities) && d.Entities[j].start() < e.end(); j++ {
			if g := &d.Entities[j]; g.Outcome == missed && alike(e, g) {
				e.Outcome, e.Partner, g.Outcome, g.Partner = found, new(j), found, new(i)
			}
		}
	}
}

func overlap(a, b []data.Span) bool {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].End() <= b[0].Start():
			a = a[1:]
		case b[0].End() <= a[0].Start():
			b = b[1:]
		default:
			return true
		}
	}
	return false
}

// mergeRelations gives no outcomes unless told to judge: a model that finds only entities has
// missed no relation.
func mergeRelations(predicted, gold []relation, judge bool) []relation {
	var merged []relation
	known := map[relation]int{}
	for i, r := range slices.Concat(predicted, gold) {
		r.Gold = i >= len(predicted)
		key := relation{Label: r.Label, Head: r.Head, Tail: r.Tail}
		if at, ok := known[key]; ok {
			if r.Gold && !merged[at].Gold {
				merged[at].Outcome = correct
			}
			continue
		}
		switch {
		case judge && r.Gold:
			r.Outcome = missed
		case judge:
			r.Outcome = spurious
		}
		known[key], merged = len(merged), append(merged, r)
	}
	return merged
}
