package ner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/tags"
	"github.com/medley/medley/progress"
)

const maxChains, maxLabels = 6, 1000

// scheme is how entities become tags. The zero value is plain BIO.
type scheme struct {
	Chains int  `json:"chains,omitempty"` // sequences of tags over the same words; 0 is 1
	Gaps   bool `json:"gaps,omitempty"`   // whether an entity may have several fragments
}

// parts has end marks for a CRF. A softmax does without, as transformers' tools expect.
func (s scheme) parts(arch Arch) string {
	parts := "BIES"
	if arch == FineTune {
		parts = "BI"
	}
	if s.Gaps {
		parts += "G"
	}
	return parts
}

// Labels returns the kinds of entity in the documents, sorted.
func Labels(docs []data.Document) []string {
	seen := map[string]bool{}
	for _, doc := range docs {
		for _, e := range doc.Entities {
			seen[e.Label] = true
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// chooseScheme takes gaps if one entity in a thousand has them, and as many chains as leave out at
// most 0.5% of the entities and 4% of the discontinuous ones. Rarer cases are too few to learn from.
func chooseScheme(docs []data.Document) scheme {
	var all, broken [maxChains + 1]int // in each chain and those after it
	for _, doc := range docs {
		mentions := make([]tags.Mention, len(doc.Entities))
		for i, e := range doc.Entities {
			for _, span := range e.Spans {
				mentions[i] = tags.Mention{Label: e.Label, Fragments: append(mentions[i].Fragments, span)}
			}
		}
		for c, chain := range tags.Arrange(mentions) {
			for _, m := range chain {
				for k := range min(c, maxChains) + 1 {
					all[k], broken[k] = all[k]+1, broken[k]+min(len(m.Fragments)-1, 1)
				}
			}
		}
	}
	s := scheme{Chains: 1, Gaps: 1000*broken[0] > all[0]}
	for s.Chains < maxChains && (200*all[s.Chains] > all[0] || s.Gaps && 25*broken[s.Chains] > broken[0]) {
		s.Chains++
	}
	return s
}

// shortfall counts the entities that the scheme cannot express exactly.
type shortfall struct{ entities, discontinuous, overlapping, wordless, inWord int }

func (s shortfall) note(report progress.Reporter) {
	if lost := s.discontinuous + s.overlapping + s.wordless; lost > 0 {
		report.Notef("%d of %d entities are not trained on: %d are discontinuous, %d overlap others, and %d hold no word",
			lost, s.entities, s.discontinuous, s.overlapping, s.wordless)
	}
	if s.inWord > 0 {
		report.Notef("%d of %d entities start or end inside a word, and are trained on as whole words", s.inWord, s.entities)
	}
}

// examples cuts documents into windows and tags their words.
func (m *Model) examples(docs []data.Document, report progress.Reporter) (all []*window) {
	var lost shortfall
	for _, doc := range docs {
		cutting := m.manifest.Settings.windowing
		cutting.whole = doc.Entities
		windows := m.network.windows(doc.Text, cutting)
		words := ownedWords(windows)
		chains := tags.Arrange(lost.mentions(words, doc.Entities, m.manifest.Settings.Gaps))
		count := max(m.manifest.Settings.Chains, 1)
		for _, chain := range chains[min(count, len(chains)):] {
			lost.overlapping += len(chain)
		}
		for _, chain := range append(chains, make([][]tags.Mention, count)...)[:count] {
			m.tag(windows, m.alphabet.Encode(chain, len(words)))
		}
		all = append(all, windows...)
	}
	for _, w := range all {
		if slices.Sort(w.classes); w.classes == nil {
			w.classes = []int32{0}
		}
		w.classes = slices.Compact(w.classes)
	}
	var unknown unknownRate
	unknown.add(m.network, all)
	unknown.note(report)
	lost.note(report)
	return all
}

// tag gives each window its part of a chain. For a CRF, what a window's edge cuts is made whole.
func (m *Model) tag(windows []*window, chain []int32) {
	for _, w := range windows {
		path := chain[w.first:][:len(w.words)]
		mentions := m.alphabet.Decode(path)
		if m.constraints != nil {
			path = m.alphabet.Encode(mentions, len(path))
		}
		w.tags = append(w.tags, path)
		for _, mention := range mentions {
			w.classes = append(w.classes, int32(1+slices.Index(m.manifest.Labels, mention.Label)))
		}
	}
}

// mentions gives each entity the words that it touches.
func (s *shortfall) mentions(words []word, entities []data.Entity, gaps bool) (mentions []tags.Mention) {
	for _, e := range entities {
		m, exact := tags.Mention{Label: e.Label}, true
		for _, span := range e.Spans {
			start, end := int32(span.Start()), int32(span.End())
			from, _ := slices.BinarySearchFunc(words, start+1, func(w word, at int32) int { return cmp.Compare(w.end, at) })
			to, _ := slices.BinarySearchFunc(words, end, func(w word, at int32) int { return cmp.Compare(w.start, at) })
			if from >= to {
				continue
			}
			exact = exact && words[from].start >= start && words[to-1].end <= end
			if m.Fragments != nil && from <= m.End() {
				m.Fragments[len(m.Fragments)-1][1] = to
			} else {
				m.Fragments = append(m.Fragments, [2]int{from, to})
			}
		}
		switch s.entities++; {
		case m.Fragments == nil:
			s.wordless++
		case len(m.Fragments) > 1 && !gaps:
			s.discontinuous++
		default:
			if mentions = append(mentions, m); !exact {
				s.inWord++
			}
		}
	}
	return mentions
}
