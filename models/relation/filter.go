package relation

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/conllu"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/models/internal/termweight"
)

// Filter leaves out training pairs whose distant label does not fit the words that link their entities.
// Those are the shortest dependency path if the document has a parse, and else the words between.
//
// A relation's phrases are the links of the other pairs that have its label, and any that are given.
type Filter struct {
	Phrases map[string][]string // by label
	Dropped func(Suspect)       // optional; it is called in the order of the documents
}

// Suspect is a pair that the filter left out. An empty label is "no relation".
type Suspect struct {
	ID     string        `json:"id"`
	Source data.Position `json:"source"`
	// Entities are their ids, in the order of the text.
	Entities           [2]string `json:"entities"`
	Label              string    `json:"label"`
	Similarity         float64   `json:"similarity"`
	Likelier           string    `json:"likelier"`
	LikelierSimilarity float64   `json:"likelier_similarity"`
}

// A label is doubted if its similarity is below this share of another's.
const doubtBelow = 0.5

// group is a label without its direction, from 1, or 0 for none.
func (c class) group() int { return int(c+1) / 2 }

// termCounts says, for each term and group, how many links have it.
type termCounts map[string][]float64

func (t termCounts) add(link []string, group, groups int) {
	for _, term := range link {
		if t[term] == nil {
			t[term] = make([]float64, groups)
		}
		t[term][group]++
	}
}

// profiles weigh each term for each group, by its frequency there, its rarity, and its class-aware factor.
type profiles struct {
	counts         termCounts
	links          float64
	sizes, lengths []float64    // by group
	phrases        [][][]string // by group
}

func (p *profiles) rarity(term string) float64 {
	having := 1.0
	for _, count := range p.counts[term] {
		having += count
	}
	return math.Log(1 + p.links/having)
}

// weights leave out some counts, so that a link is not its own evidence.
func (p *profiles) weights(term string, without termCounts) []float64 {
	rates, weights := make([]float64, len(p.sizes)), make([]float64, len(p.sizes))
	for group, count := range p.counts[term] {
		if without[term] != nil {
			count -= without[term][group]
		}
		rates[group] = count / max(p.sizes[group], 1)
	}
	rarity := p.rarity(term)
	for group, rate := range rates {
		if rate > 0 {
			weights[group] = math.Sqrt(rate) * rarity * termweight.Factor(rates, group)
		}
	}
	return weights
}

func (p *profiles) length(terms []string) (length float64) {
	for _, term := range terms {
		length = math.Hypot(length, p.rarity(term))
	}
	return length
}

// similarities returns, by group, the link's cosine with the profile or, if that is more, the greatest
// share of a given phrase that the link holds.
func (p *profiles) similarities(link []string, without termCounts) []float64 {
	cosines, length := make([]float64, len(p.sizes)), p.length(link)
	for _, term := range link {
		for group, weight := range p.weights(term, without) {
			if weight > 0 {
				cosines[group] += p.rarity(term) * weight / (length * p.lengths[group])
			}
		}
	}
	for group, phrases := range p.phrases {
		for _, phrase := range phrases {
			common := p.length(slices.DeleteFunc(slices.Clone(phrase), func(term string) bool { return !slices.Contains(link, term) }))
			cosines[group] = max(cosines[group], math.Pow(common/p.length(phrase), 2))
		}
	}
	return cosines
}

func (f *Filter) profiles(s schema, pairs []*pair, links [][]string) (*profiles, error) {
	groups := 1 + len(s.labels)
	p := &profiles{termCounts{}, float64(len(links)), make([]float64, groups), make([]float64, groups), make([][][]string, groups)}
	for i, pair := range pairs {
		p.counts.add(links[i], pair.class.group(), groups)
		p.sizes[pair.class.group()]++
	}
	for _, term := range slices.Sorted(maps.Keys(p.counts)) {
		for group, weight := range p.weights(term, nil) {
			p.lengths[group] = math.Hypot(p.lengths[group], weight)
		}
	}
	for _, label := range slices.Sorted(maps.Keys(f.Phrases)) {
		group := 1 + slices.Index(s.labels, label)
		if group == 0 {
			return nil, fmt.Errorf("there are phrases for %q, but the relations' labels are %q", label, s.labels)
		}
		for _, phrase := range f.Phrases[label] {
			if terms := stems(phrase); terms != nil {
				p.phrases[group] = append(p.phrases[group], terms)
			}
		}
	}
	return p, nil
}

// linksOf returns the terms of each pair's link.
func linksOf(pairs []*pair) (links [][]string, err error) {
	var parse []conllu.Word
	var text data.Text
	for i, p := range pairs {
		if i == 0 || p.passage != pairs[i-1].passage {
			text = data.NewText(p.Text)
			if parse, err = conllu.Parse(p.Document); err != nil {
				return nil, err
			}
		}
		links = append(links, stems(text.Quote(p.link(parse))))
	}
	return links, nil
}

// apply returns the pairs that are kept. Distant labels go by the two concepts, so all pairs of the same
// two share their errors, and none is evidence for another.
func (f *Filter) apply(s schema, pairs []*pair) (kept []*pair, err error) {
	links, err := linksOf(pairs)
	if err != nil {
		return nil, err
	}
	profiles, err := f.profiles(s, pairs, links)
	if err != nil {
		return nil, err
	}
	bags := map[[2]string][]int{}
	for i, p := range pairs {
		bags[p.concepts()] = append(bags[p.concepts()], i)
	}
	suspects, names := make([]*Suspect, len(pairs)), append([]string{""}, s.labels...)
	for _, bag := range bags {
		own := termCounts{}
		for _, i := range bag {
			own.add(links[i], pairs[i].class.group(), len(names))
		}
		for _, i := range bag {
			p, cosines, best := pairs[i], profiles.similarities(links[i], own), 0
			for _, c := range s.allowed[p.kinds()] {
				if cosines[c.group()] > cosines[best] {
					best = c.group()
				}
			}
			if given := p.class.group(); cosines[given] < doubtBelow*cosines[best] {
				suspects[i] = &Suspect{p.ID, p.Source, [2]string{p.first.ID, p.second.ID}, names[given], cosines[given], names[best], cosines[best]}
			}
		}
	}
	for i, suspect := range suspects {
		if suspect == nil {
			kept = append(kept, pairs[i])
		} else if f.Dropped != nil {
			f.Dropped(*suspect)
		}
	}
	return kept, nil
}

// ReadPhrases reads lines of a label, a tab and a phrase. A line that opens with # is a comment.
func (f *Filter) ReadPhrases(lines iter.Seq2[input.Line, error]) error {
	f.Phrases = map[string][]string{}
	for line, err := range lines {
		cells := input.Cells(strings.TrimSpace(line.Text))
		switch {
		case err != nil:
			return err
		case cells == nil || strings.HasPrefix(cells[0], "#"):
		case len(cells) != 2 || stems(cells[1]) == nil:
			return line.Errorf("expected a relation's label, a tab, and a phrase")
		default:
			label := strings.TrimSpace(cells[0])
			f.Phrases[label] = append(f.Phrases[label], cells[1])
		}
	}
	return nil
}
