package rules

import (
	"math/bits"
	"slices"
)

// wideTree is a frequent-pattern tree of linked nodes. Node 0 is the root.
type wideTree struct {
	nodes []wideNode
	last  []int // for each rank, its latest node
}

type wideNode struct {
	rank                    Item
	count, parent, previous int // previous has the same rank
}

// growWide mines paths that hold places in items, and whose counts add up to total.
func (m *miner) growWide(paths *counted, items []Item, total int) {
	defer func(kept int) { m.perfect = m.perfect[:kept] }(len(m.perfect))
	counts := make([]int, len(items))
	for i := range paths.len() {
		count := paths.count(i)
		for _, place := range paths.at(i) {
			counts[place] += count
		}
	}
	ranked := m.choose(nil, items, counts, total)
	if len(ranked) <= narrowItems {
		m.narrow(paths, items, ranked, total)
		return
	}
	tree, byRank := newWideTree(paths, len(items), ranked), make([]Item, len(ranked))
	for rank, place := range ranked {
		byRank[rank] = items[place]
	}
	for rank := len(ranked) - 1; rank >= 0 && m.goOn(); rank-- {
		m.push(byRank[rank])
		if other := m.helper(); other != nil {
			other.start(func() { other.growWide(tree.above(rank), byRank[:rank], counts[ranked[rank]]) })
		} else {
			m.growWide(tree.above(rank), byRank[:rank], counts[ranked[rank]])
		}
		m.pop()
	}
}

// narrow goes on with the paths as bits.
func (m *miner) narrow(paths *counted, items []Item, ranked []int32, total int) {
	if len(ranked) == 0 {
		return
	}
	tree, bitOf := m.emptyTree(items, ranked), make([]uint64, len(items))
	for rank, place := range ranked {
		bitOf[place] = 1 << rank
	}
	for i := range paths.len() {
		var path uint64
		for _, place := range paths.at(i) {
			path |= bitOf[place]
		}
		tree.add(path, paths.count(i))
	}
	m.descend(tree, total)
}

// newWideTree sorts the paths, so that each shares all that it can with the one before.
func newWideTree(paths *counted, places int, ranked []int32) *wideTree {
	rankOf := slices.Repeat([]Item{-1}, places)
	for rank, place := range ranked {
		rankOf[place] = Item(rank)
	}
	var sorted lists
	order := make([]int, paths.len())
	for i := range order {
		for _, place := range paths.at(i) {
			if rank := rankOf[place]; rank >= 0 {
				sorted.items = append(sorted.items, rank)
			}
		}
		sorted.end()
		slices.Sort(sorted.at(i))
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return slices.Compare(sorted.at(a), sorted.at(b)) })

	t := &wideTree{nodes: make([]wideNode, 1, 1<<bits.Len(uint(len(order)))), last: make([]int, len(ranked))}
	branch := []int{0} // the nodes of the latest path, from the root
	for _, i := range order {
		for depth, rank := range sorted.at(i) {
			if depth+1 == len(branch) || t.nodes[branch[depth+1]].rank != rank {
				branch = append(branch[:depth+1], len(t.nodes))
				t.nodes = append(t.nodes, wideNode{rank: rank, parent: branch[depth], previous: t.last[rank]})
				t.last[rank] = branch[depth+1]
			}
			t.nodes[branch[depth+1]].count += paths.count(i)
		}
	}
	return t
}

// above returns the paths from a rank's nodes up to the root.
func (t *wideTree) above(rank int) *counted {
	paths := &counted{}
	for at := t.last[rank]; at != 0; at = t.nodes[at].previous {
		for up := t.nodes[at].parent; up != 0; up = t.nodes[up].parent {
			paths.items = append(paths.items, t.nodes[up].rank)
		}
		paths.add(nil, t.nodes[at].count)
	}
	return paths
}
