package rules

import (
	"iter"
	"math/bits"
)

// rowSet has a bit for each transaction.
type rowSet []uint64

func (s rowSet) has(row int) bool { return s[row/64]>>(row%64)&1 == 1 }

func (s rowSet) count() (count int) {
	for _, word := range s {
		count += bits.OnesCount64(word)
	}
	return count
}

func (s rowSet) rows() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(64*i + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// Matcher tries rules on transactions, whose items it knows by name. It is not safe for concurrent use.
type Matcher struct {
	of         *Transactions
	lists      [][]int32 // each item's rows, until they are first needed as a set
	sets       []rowSet
	classSizes []int

	conditions, conclusion rowSet
}

// NewMatcher indexes the transactions, which must not change afterwards.
func NewMatcher(t *Transactions) *Matcher {
	words := (t.Len() + 63) / 64
	m := &Matcher{
		of: t, lists: make([][]int32, t.Items()+1), sets: make([]rowSet, t.Items()+1), classSizes: t.classSizes(),
		conditions: make(rowSet, words), conclusion: make(rowSet, words),
	}
	for row := range t.Len() {
		for _, item := range t.rows.at(row) {
			m.lists[item] = append(m.lists[item], int32(row))
		}
	}
	return m
}

// Knows reports whether any transaction has an item of this name.
func (m *Matcher) Knows(name string) bool {
	return m.rowsOf(m.items([]string{name})[0]).count() > 0
}

// items gives unknown names the item after the last, which has no rows.
func (m *Matcher) items(names []string) []Item {
	items := make([]Item, len(names))
	for i, name := range names {
		item, known := m.of.byName[name]
		if items[i] = item; !known {
			items[i] = Item(m.of.Items())
		}
	}
	return items
}

func (m *Matcher) rowsOf(item Item) rowSet {
	if m.sets[item] == nil {
		m.sets[item] = make(rowSet, len(m.conditions))
		for _, row := range m.lists[item] {
			m.sets[item][row/64] |= 1 << (row % 64)
		}
		m.lists[item] = nil
	}
	return m.sets[item]
}

func (m *Matcher) intersect(rows rowSet, items []Item) rowSet {
	copy(rows, m.rowsOf(items[0]))
	for _, item := range items[1:] {
		for i, word := range m.rowsOf(item) {
			rows[i] &= word
		}
	}
	return rows
}

// Measure returns a rule, neither of whose sides may be empty, with its measures in these
// transactions. Its class factor is that of the transactions that have both sides.
func (m *Matcher) Measure(r Rule) Rule {
	measured := Rule{If: r.If, Then: r.Then}
	measured.Measures, measured.ClassFactor = m.measure(m.items(r.If), m.items(r.Then))
	return measured
}

func (m *Matcher) measure(conditions, conclusion []Item) (_ Measures, factor float64) {
	both := m.intersect(m.conditions, conditions)
	applies, concluded := both.count(), m.intersect(m.conclusion, conclusion).count()
	for i, word := range m.conclusion {
		both[i] &= word
	}
	if len(m.classSizes) > 1 {
		counts := make([]int, len(m.classSizes))
		for row := range both.rows() {
			if class := m.of.facts[row].class; class >= 0 {
				counts[class]++
			}
		}
		factor = classFactor(counts, m.classSizes)
	}
	return measure(both.count(), applies, concluded, m.of.Len()), factor
}

// Verdict lists the rules whose conditions a transaction meets, by their places in a list.
type Verdict struct{ Held, Broken []int }

// Verdicts yields each transaction's row and verdict, which the next overwrites.
func (m *Matcher) Verdicts(list []Rule) iter.Seq2[int, Verdict] {
	return func(yield func(int, Verdict) bool) {
		var conditions, conclusions lists
		for _, r := range list {
			conditions.add(m.items(r.If))
			conclusions.add(m.items(r.Then))
		}
		hasAll := func(row int, items []Item) bool {
			for _, item := range items {
				if !m.rowsOf(item).has(row) {
					return false
				}
			}
			return true
		}
		var v Verdict
		for row := range m.of.Len() {
			v.Held, v.Broken = v.Held[:0], v.Broken[:0]
			for i := range list {
				switch {
				case !hasAll(row, conditions.at(i)):
				case hasAll(row, conclusions.at(i)):
					v.Held = append(v.Held, i)
				default:
					v.Broken = append(v.Broken, i)
				}
			}
			if !yield(row, v) {
				return
			}
		}
	}
}
