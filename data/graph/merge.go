package graph

import (
	"cmp"
	"fmt"
	"slices"
)

// Merge says that one node is another under a different name.
type Merge struct {
	Node   Node    `json:"node"` // the one that goes, as it was
	Into   string  `json:"into"` // the id of the one that stays
	Score  float64 `json:"score"`
	Reason string  `json:"reason"`
}

// Merged returns a new graph in which each merge's node has given its edges to the node that it
// goes into, and its names as aliases. Only the type and the name of a merge's Node need be set, and
// merges may form chains. To undo some later, apply the rest of Merges to [Graph.Unmerged].
func (g *Graph) Merged(merges []Merge) (*Graph, error) {
	merges = slices.Concat(g.Merges, merges)
	if len(g.Merges) > 0 {
		g = g.Unmerged()
	}
	ids, into := g.indexByID(), make([]int, len(g.Nodes))
	for i := range into {
		into[i] = i
	}
	survivor := func(node int) int {
		for into[node] != node {
			node = into[node]
		}
		return node
	}
	for i, merge := range merges {
		from, hasFrom := ids[merge.Node.ID()]
		to, hasTo := ids[merge.Into]
		switch {
		case !hasFrom || !hasTo:
			return nil, fmt.Errorf("merge %d names a node that the graph lacks", i+1)
		case into[from] != from || survivor(to) == from:
			return nil, fmt.Errorf("merge %d moves a node twice, or into itself", i+1)
		}
		into[from], merges[i].Node = to, g.Nodes[from]
	}
	merged, index := &Graph{Merges: merges, Undone: g.Undone, Withheld: g.Withheld}, make([]int, len(g.Nodes))
	for i, node := range g.Nodes {
		if into[i] == i {
			index[i] = merged.AddNode(node)
		}
	}
	for i, node := range g.Nodes {
		if into[i] != i {
			index[i] = index[survivor(i)]
			merged.Nodes[index[i]].addAliases(node.names()...)
		}
	}
	formerID := func(node int) string {
		if into[node] == node {
			return ""
		}
		return g.Nodes[node].ID()
	}
	for _, edge := range g.Edges {
		evidence := slices.Clone(edge.Evidence)
		for i := range evidence {
			evidence[i].HeadWas, evidence[i].TailWas = formerID(edge.Head), formerID(edge.Tail)
		}
		merged.AddEdge(index[edge.Head], edge.Relation, index[edge.Tail], evidence...)
	}
	return merged, nil
}

// Holders returns a function from a node's id to that of the node that has taken it in, or to its own.
func (g *Graph) Holders() func(id string) string {
	targets := map[string]string{}
	for _, merge := range g.Merges {
		targets[merge.Node.ID()] = merge.Into
	}
	return func(id string) string {
		for hops := 0; targets[id] != "" && hops < len(g.Merges); hops++ {
			id = targets[id]
		}
		return id
	}
}

// Unmerged returns a new graph with all merges undone.
func (g *Graph) Unmerged() *Graph {
	gained, holder := map[string][]string{}, g.Holders()
	for _, merge := range g.Merges {
		id := holder(merge.Into)
		gained[id] = append(gained[id], merge.Node.names()...)
	}
	restored := &Graph{Undone: g.Undone, Withheld: g.Withheld}
	for _, node := range g.Nodes {
		names := gained[node.ID()]
		node.Aliases = slices.DeleteFunc(slices.Clone(node.Aliases), func(alias string) bool { return slices.Contains(names, alias) })
		restored.AddNode(node)
	}
	for _, merge := range g.Merges {
		restored.AddNode(merge.Node)
	}
	ids := restored.indexByID()
	for _, edge := range g.Edges {
		for _, e := range edge.Evidence {
			head, tail := ids[cmp.Or(e.HeadWas, g.Nodes[edge.Head].ID())], ids[cmp.Or(e.TailWas, g.Nodes[edge.Tail].ID())]
			e.HeadWas, e.TailWas = "", ""
			restored.AddEdge(head, edge.Relation, tail, e)
		}
	}
	return restored
}

func (n Node) names() []string { return append([]string{n.Name}, n.Aliases...) }

func (g *Graph) indexByID() map[string]int {
	ids := make(map[string]int, len(g.Nodes))
	for i, node := range g.Nodes {
		ids[node.ID()] = i
	}
	return ids
}
