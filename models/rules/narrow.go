package rules

import (
	"math/bits"
	"slices"
)

const (
	narrowItems = 64
	tableItems  = 8
	// sharedItems is the width from which a tree is worth handing to another thread.
	sharedItems = 14
	goldenRatio = 0x9e3779b97f4a7c15
)

// node has a bit for each rank on its path. Its own is the highest, and its parent is the rest.
type node struct {
	path  uint64
	count int
}

// narrowTree is a frequent-pattern tree that starts with its transactions' last nodes alone. The
// others are made from the leaves up, as mining comes to them. Mining leaves it empty.
type narrowTree struct {
	items []Item // by rank
	nodes [narrowItems][]node
	table [1 << tableItems]int // the counts of the paths that have only the first ranks
}

func (m *miner) emptyTree(items []Item, ranked []int32) *narrowTree {
	for len(m.trees) <= len(m.prefix) {
		m.trees = append(m.trees, &narrowTree{})
	}
	t := m.trees[len(m.prefix)]
	t.items = t.items[:0]
	for _, place := range ranked {
		t.items = append(t.items, items[place])
	}
	return t
}

func (t *narrowTree) add(path uint64, count int) {
	if path < uint64(len(t.table)) {
		t.table[path] += count
		return
	}
	rank := bits.Len64(path) - 1
	t.nodes[rank] = append(t.nodes[rank], node{path, count})
}

// descend mines a tree from its rarest item to its commonest. After a search has been stopped, the
// tree is not left empty, and nothing that is found counts.
func (m *miner) descend(t *narrowTree, total int) {
	for rank := len(t.items) - 1; rank >= tableItems; rank-- {
		if rank >= sharedItems && !m.goOn() {
			return
		}
		parents, count := m.parents(t.nodes[rank], rank), 0
		for _, n := range parents {
			t.add(n.path, n.count)
			count += n.count
		}
		m.push(t.items[rank])
		if rank < sharedItems || !m.share(parents, t.items[:rank], count) {
			m.growNarrow(parents, t.items[:rank], count)
		}
		m.pop()
		t.nodes[rank] = parents[:0]
	}
	table := t.table[:1<<min(len(t.items), tableItems)]
	m.growTable(table, t.items, total)
	clear(table)
}

func (m *miner) share(paths []node, items []Item, total int) bool {
	other := m.helper()
	if other != nil {
		paths, items := slices.Clone(paths), slices.Clone(items)
		other.start(func() { other.growNarrow(paths, items, total) })
	}
	return other != nil
}

// parents merges, in place, a rank's nodes that have the same path, and takes that rank off them.
func (m *miner) parents(nodes []node, rank int) []node {
	width := bits.Len(uint(len(nodes))) + 1
	m.slots = slices.Grow(m.slots[:0], 1<<width)[:1<<width]
	slots, merged := m.slots, nodes[:0]
	clear(slots)
	for _, n := range nodes {
		n.path &^= 1 << rank
		at := int(n.path * goldenRatio >> (64 - width))
		for slots[at] != 0 && merged[slots[at]-1].path != n.path {
			at = (at + 1) & (len(slots) - 1)
		}
		if slots[at] == 0 {
			merged = append(merged, n)
			slots[at] = int32(len(merged))
		} else {
			merged[slots[at]-1].count += n.count
		}
	}
	return merged
}

// nibbles has a value for each pattern in each four bits of a path. Going by four bits at a time
// takes a fixed number of steps, where going by set bits would mispredict on every path.
type nibbles[T any] [narrowItems / 4][16]T

// growNarrow mines paths whose bits are places in items, and whose counts add up to total.
func (m *miner) growNarrow(paths []node, items []Item, total int) {
	var seen nibbles[int]
	groups := (len(items) + 3) / 4
	for _, n := range paths {
		for g := range seen[:groups] {
			seen[g][n.path&15] += n.count
			n.path >>= 4
		}
	}
	var counts [narrowItems]int
	for g := range groups {
		s := &seen[g]
		for bit := 3; bit >= 0; bit-- {
			for pattern, count := range s[1<<bit : 2<<bit] {
				counts[4*g+bit] += count
				s[pattern] += count
			}
		}
	}
	var space [narrowItems]int32
	kept := len(m.perfect)
	if ranked := m.choose(space[:0], items, counts[:len(items)], total); len(ranked) > 0 {
		t := m.emptyTree(items, ranked)
		t.addRanked(paths, ranked, groups)
		m.descend(t, total)
	}
	m.perfect = m.perfect[:kept]
}

// addRanked adds paths whose bits are places, of which only the ranked ones are kept.
func (t *narrowTree) addRanked(paths []node, ranked []int32, groups int) {
	var moved nibbles[uint64]
	for rank, place := range ranked {
		moved[place/4][1<<(place%4)] = 1 << rank
	}
	for g := range groups {
		for pattern := 3; pattern < 16; pattern++ {
			moved[g][pattern] = moved[g][pattern&-pattern] | moved[g][pattern&(pattern-1)]
		}
	}
	for _, n := range paths {
		var path uint64
		for g := range moved[:groups] {
			path |= moved[g][n.path&15]
			n.path >>= 4
		}
		t.add(path, n.count)
	}
}

// growTable mines a table of paths, whose upper half is the tree above its last item.
func (m *miner) growTable(table []int, items []Item, total int) {
	kept := len(m.perfect)
	for rank := bits.Len(uint(len(table))) - 2; rank >= 0; rank-- {
		lower, upper, count := table[:1<<rank], table[1<<rank:][:1<<rank], 0
		for path, more := range upper {
			lower[path] += more
			count += more
		}
		if count < m.least {
			continue
		}
		m.push(items[rank])
		m.emit(count)
		if count < total && rank > 0 && m.room() > 0 {
			m.growTable(upper, items, count)
		}
		m.pop()
		if count == total {
			m.perfect = append(m.perfect, items[rank])
		}
	}
	m.perfect = m.perfect[:kept]
}
