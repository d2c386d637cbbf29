package tags

import (
	"cmp"
	"slices"
)

// Mention is an entity over tokens: one range of them, or several in order.
type Mention struct {
	Label     string
	Fragments [][2]int
}

// Start returns the first token.
func (m Mention) Start() int { return m.Fragments[0][0] }

// End returns the token after the last.
func (m Mention) End() int { return m.Fragments[len(m.Fragments)-1][1] }

// Arrange deals mentions into chains, which are sequences of tags over the same tokens. Within a
// chain no two mentions overlap, gaps included. Each goes to the first chain that has room, longest
// first, so the outermost mentions are all in chain 0. A repeated mention is dealt once.
func Arrange(mentions []Mention) (chains [][]Mention) {
	order := func(a, b Mention) int {
		return cmp.Or(cmp.Compare(b.End()-b.Start(), a.End()-a.Start()), cmp.Compare(a.Start(), b.Start()), cmp.Compare(a.Label, b.Label),
			slices.CompareFunc(a.Fragments, b.Fragments, func(x, y [2]int) int { return slices.Compare(y[:], x[:]) }))
	}
	sorted := slices.SortedFunc(slices.Values(mentions), order)
	for _, m := range slices.CompactFunc(sorted, func(a, b Mention) bool { return order(a, b) == 0 }) {
		for c := 0; ; c++ {
			if c == len(chains) {
				chains = append(chains, nil)
			}
			next, _ := slices.BinarySearchFunc(chains[c], m.Start()+1, func(other Mention, end int) int { return cmp.Compare(other.End(), end) })
			if next == len(chains[c]) || chains[c][next].Start() >= m.End() {
				chains[c] = slices.Insert(chains[c], next, m)
				break
			}
		}
	}
	return chains
}

// Alphabet numbers the tags that a model chooses from.
type Alphabet []Tag

// NewAlphabet returns O, and then for each label a tag for each of the parts: "BI" or "BIES", with a
// G added if mentions may have gaps.
func NewAlphabet(labels []string, parts string) Alphabet {
	a := Alphabet{Outside}
	for _, label := range labels {
		for _, part := range []byte(parts) {
			a = append(a, Tag{part, label})
		}
	}
	return a
}

// Names returns the tags as text.
func (a Alphabet) Names() []string {
	names := make([]string, len(a))
	for i, tag := range a {
		names[i] = tag.String()
	}
	return names
}

// marksEnds reports whether mentions close with E or S. All labels have the same parts.
func (a Alphabet) marksEnds() bool {
	return slices.ContainsFunc(a[:min(len(a), 5)], func(t Tag) bool { return t.Part == 'E' })
}

// Allows reports whether one tag may follow another. A sequence begins and ends as if beside an O.
func (a Alphabet) Allows(from, to Tag) bool {
	if to.Part == 'O' || to.Part == 'B' || to.Part == 'S' {
		open := from.Part == 'G' || a.marksEnds() && (from.Part == 'B' || from.Part == 'I')
		return !open
	}
	return to.Continues(from)
}

// Encode returns the tags of one chain over length tokens.
func (a Alphabet) Encode(chain []Mention, length int) []int32 {
	path, ends := make([]int32, length), a.marksEnds()
	for _, m := range chain {
		fill := func(from, to int, part byte) {
			tag := int32(slices.Index(a, Tag{part, m.Label}))
			for i := from; i < to; i++ {
				path[i] = tag
			}
		}
		fill(m.Start(), m.End(), 'G')
		for _, fragment := range m.Fragments {
			fill(fragment[0], fragment[1], 'I')
		}
		fill(m.Start(), m.Start()+1, 'B')
		if ends && m.End() == m.Start()+1 {
			fill(m.Start(), m.End(), 'S')
		} else if ends {
			fill(m.End()-1, m.End(), 'E')
		}
	}
	return path
}

// Decode returns the mentions in any sequence of tags, well formed or not.
func (a Alphabet) Decode(path []int32) (mentions []Mention) {
	sequence := make([]Tag, len(path))
	for i, tag := range path {
		sequence[i] = a[tag]
	}
	chunks, _ := Lenient.Decode(sequence)
	for _, c := range chunks {
		m := Mention{Label: c.Label}
		for i := c.Start; i < c.End; i++ {
			switch last := len(m.Fragments) - 1; {
			case sequence[i].Part == 'G':
			case last >= 0 && m.Fragments[last][1] == i:
				m.Fragments[last][1]++
			default:
				m.Fragments = append(m.Fragments, [2]int{i, i + 1})
			}
		}
		if m.Fragments != nil {
			mentions = append(mentions, m)
		}
	}
	return mentions
}
