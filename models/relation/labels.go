package relation

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/pubtator"
	"github.com/medley/medley/data/score"
)

// level says what the ends of a document's relations are.
type level struct {
	byConcept bool
	// concepts has those of entities that came without any, by their names. It is nil for gold entities.
	concepts map[string][]string
}

// ends returns the names that a mention has in a fact.
func (l level) ends(m *mention) []string {
	switch {
	case !l.byConcept:
		return []string{m.identity}
	case l.concepts == nil:
		return pubtator.Concepts(*m.Entity)
	}
	if ids, known := l.concepts[name(*m.Entity)]; known {
		return ids
	}
	return []string{name(*m.Entity)}
}

func (l level) facts(label string, head, tail *mention) (facts []score.Fact) {
	for _, from := range l.ends(head) {
		for _, to := range l.ends(tail) {
			facts = append(facts, score.Fact{Label: label, Head: from, Tail: to})
		}
	}
	return facts
}

// gold is a document's annotations.
type gold struct {
	level
	facts []score.Fact
	kinds map[string]string // the type of entity behind each end
}

// readGold takes the relations between entities if there are any, and else those between concepts.
// A document with neither is of the usual level.
func (p *passage) readGold(usuallyByConcept bool) (g gold, err error) {
	concepts, err := pubtator.Relations(p.Document)
	if err != nil {
		return g, err
	}
	g.byConcept, g.kinds = len(p.Relations) == 0 && (len(concepts) > 0 || usuallyByConcept), map[string]string{}
	byID := map[string]*mention{}
	for i := range p.mentions {
		m := &p.mentions[i]
		for _, end := range g.ends(m) {
			g.kinds[end] = m.Label
		}
		byID[m.ID] = m
	}
	for i, r := range p.Relations {
		if byID[r.Head] == nil || byID[r.Tail] == nil {
			return g, p.errorf("the head or the tail of relation %d is not the id of an entity", i+1)
		}
		g.facts = append(g.facts, g.level.facts(strings.TrimSpace(r.Label), byID[r.Head], byID[r.Tail])...)
	}
	for i := 0; g.byConcept && i < len(concepts); i++ {
		g.facts = append(g.facts, score.Fact{Label: strings.TrimSpace(concepts[i].Label), Head: concepts[i].Head, Tail: concepts[i].Tail})
	}
	if slices.ContainsFunc(g.facts, func(f score.Fact) bool { return f.Label == "" }) {
		return g, p.errorf("a relation has no label")
	}
	g.facts = slices.DeleteFunc(g.facts, func(f score.Fact) bool { return meansNone(f.Label) })
	return g, nil
}

// meansNone knows the labels under which corpora list pairs that have no relation.
func meansNone(label string) bool {
	return slices.Contains([]string{"na", "none", "no_relation", "no relation"}, strings.ToLower(label))
}

// labelled is a passage with its annotations.
type labelled struct {
	*passage
	gold
}

func readLabelled(doc data.Document, usuallyByConcept bool) (l labelled, err error) {
	l.passage = &passage{Document: doc}
	if err = l.locate(); err == nil {
		l.gold, err = l.readGold(usuallyByConcept)
	}
	return l, err
}

// byConcept reports whether more documents have relations between concepts than between entities.
func byConcept(docs []data.Document) bool {
	lead := 0
	for _, doc := range docs {
		if len(doc.Relations) > 0 {
			lead--
		} else if doc.Fields[pubtator.RelationsField] != nil {
			lead++
		}
	}
	return lead > 0
}

// survey returns the labels and the signatures, sorted. It refuses labels that differ only in letter
// case, which would silently be learnt as two.
func survey(all []labelled) (labels []string, signatures []signature, err error) {
	seen, spellings := map[signature]bool{}, map[string]string{}
	for _, l := range all {
		for _, f := range l.facts {
			folded := strings.ToLower(f.Label)
			if spelling := cmp.Or(spellings[folded], f.Label); spelling != f.Label {
				return nil, nil, l.errorf("the labels %q and %q differ only in letter case: spell them alike, or further apart", spelling, f.Label)
			}
			if s := (signature{f.Label, l.kinds[f.Head], l.kinds[f.Tail]}); s.Head != "" && s.Tail != "" {
				seen[s], spellings[folded] = true, f.Label
			}
		}
	}
	return slices.Sorted(maps.Values(spellings)), slices.SortedFunc(maps.Keys(seen), compareSignatures), nil
}

// label gives each pair its class: the first, if it has several. It returns how many distinct facts
// the document has, and how many of them some pair now stands for.
func (l labelled) label(s schema, pairs []*pair) (facts, covered int) {
	stated := map[score.Fact]bool{}
	for _, f := range l.facts {
		stated[f] = false
	}
	for _, p := range pairs {
		for _, c := range s.allowed[p.kinds()] {
			head, tail := p.ends(c)
			for _, f := range l.level.facts(s.labels[c.label()], head, tail) {
				if was, ok := stated[f]; ok && (p.class == none || p.class == c) {
					if p.class, stated[f] = c, true; !was {
						covered++
					}
				}
			}
		}
	}
	return len(stated), covered
}
