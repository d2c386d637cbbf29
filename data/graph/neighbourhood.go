package graph

import (
	"cmp"
	"slices"
)

// Neighbour is a node that was reached from a centre.
type Neighbour struct {
	Node   int
	Depth  int
	Parent int // the index of the neighbour that it was reached from, or -1 for a centre
	Edge   int // by which it was reached, or -1
}

// Neighbourhood returns the nodes within depth edges of the centres, in either direction and nearest
// first, and how many of them the limit left out. Where it must choose, each relation of each node
// takes turns to give its best edge, so that a hundred side effects do not hide one contraindication.
func (g *Graph) Neighbourhood(centres []int, depth, limit int) (found []Neighbour, left int) {
	incident := g.incident()
	reached := map[int]bool{}
	var level []Neighbour
	for _, centre := range centres {
		level = append(level, Neighbour{centre, 0, -1, -1})
	}
	var all []Neighbour
	for d := 0; len(level) > 0; d++ {
		start := len(all)
		for _, n := range level {
			if !reached[n.Node] {
				reached[n.Node], all = true, append(all, n)
			}
		}
		if d == depth {
			break
		}
		var turns [][]Neighbour
		for parent := start; parent < len(all); parent++ {
			from, taken := all[parent].Node, map[string]int{}
			slices.SortStableFunc(incident[from], func(a, b int) int {
				return cmp.Or(cmp.Compare(g.Edges[b].Score(), g.Edges[a].Score()), len(g.Edges[b].Evidence)-len(g.Edges[a].Evidence))
			})
			for _, index := range incident[from] {
				edge := g.Edges[index]
				turn := taken[edge.Relation]
				if taken[edge.Relation]++; turn == len(turns) {
					turns = append(turns, nil)
				}
				turns[turn] = append(turns[turn], Neighbour{edge.Other(from), d + 1, parent, index})
			}
		}
		level = slices.Concat(turns...)
	}
	return all[:min(len(all), limit)], max(len(all)-limit, 0)
}

// Other returns the end of the edge that is not the given one.
func (e Edge) Other(end int) int { return e.Head + e.Tail - end }

// Busiest returns the first of the nodes with the most edges, or -1 if there is no node.
func (g *Graph) Busiest() int {
	busiest, incident := -1, g.incident()
	for node, edges := range incident {
		if busiest < 0 || len(edges) > len(incident[busiest]) {
			busiest = node
		}
	}
	return busiest
}

func (g *Graph) incident() [][]int {
	incident := make([][]int, len(g.Nodes))
	for i, edge := range g.Edges {
		incident[edge.Head], incident[edge.Tail] = append(incident[edge.Head], i), append(incident[edge.Tail], i)
	}
	return incident
}
