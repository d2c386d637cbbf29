package kge

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/medley/medley/data/graph"
)

// Triple is a head, a relation and a tail, by their numbers.
type Triple [3]int32

func bytesOf(triples []Triple) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(triples))), len(triples)*int(unsafe.Sizeof(Triple{})))
}

// Facts are triples to learn from, with their entities and relations in the order of first mention.
// The zero value is empty.
type Facts struct {
	Triples []Triple

	nodes     graph.Graph // without edges
	relations []string
	numbers   map[string]int32 // of the relations
}

// Add adds a triple. One that is there already counts once.
func (f *Facts) Add(t graph.Triple) {
	f.add(graph.Node{Name: t.Head, Type: t.HeadType}, t.Relation, graph.Node{Name: t.Tail, Type: t.TailType})
}

// AddGraph adds a graph's edges. A node that has none is left out.
func (f *Facts) AddGraph(g *graph.Graph) {
	for _, edge := range g.Edges {
		f.add(g.Nodes[edge.Head], edge.Relation, g.Nodes[edge.Tail])
	}
}

func (f *Facts) add(head graph.Node, relation string, tail graph.Node) {
	number, ok := f.numbers[relation]
	if !ok {
		if f.numbers == nil {
			f.numbers = map[string]int32{}
		}
		number = int32(len(f.relations))
		f.numbers[relation], f.relations = number, append(f.relations, relation)
	}
	f.Triples = append(f.Triples, Triple{int32(f.nodes.AddNode(head)), number, int32(f.nodes.AddNode(tail))})
}

func compareTriples(a, b Triple) int {
	return cmp.Or(cmp.Compare(a[1], b[1]), cmp.Compare(a[0], b[0]), cmp.Compare(a[2], b[2]))
}

// distinct sorts a copy of the triples by relation, and drops repeats.
func distinct(triples ...[]Triple) []Triple {
	all := slices.Concat(triples...)
	slices.SortFunc(all, compareTriples)
	return slices.Compact(all)
}

// vocabulary finds entities and relations by name.
type vocabulary struct {
	entities  []graph.Node
	relations []string

	names   graph.Names
	ids     map[string]int32
	numbers map[string]int32
}

func newVocabulary(entities []graph.Node, relations []string) vocabulary {
	v := vocabulary{entities, relations, (&graph.Graph{Nodes: entities}).Names(), make(map[string]int32, len(entities)), map[string]int32{}}
	for i, node := range entities {
		v.ids[node.ID()] = int32(i)
	}
	for i, relation := range relations {
		v.numbers[relation] = int32(i)
	}
	return v
}

// What a search for a name gives in place of a number.
const (
	unknown   = -1
	ambiguous = -2
)

// entity takes the name as it is written, or else as TYPE:NAME, or else in any spelling or alias.
// An empty type stands for any.
func (v *vocabulary) entity(name, kind string) int32 {
	if number, ok := v.ids[graph.Node{Name: name, Type: kind}.ID()]; ok {
		return number
	}
	if number, ok := v.ids[name]; ok {
		return number
	}
	var exact, alike []int32
	for _, i := range v.names.Find(name) {
		if node := v.entities[i]; kind == "" || node.Type == "" || node.Type == kind {
			if alike = append(alike, int32(i)); node.Name == name {
				exact = append(exact, int32(i))
			}
		}
	}
	switch {
	case len(exact) == 1:
		return exact[0]
	case len(alike) == 1:
		return alike[0]
	case len(alike) == 0:
		return unknown
	}
	return ambiguous
}

func (v *vocabulary) number(t graph.Triple) Triple {
	relation, ok := v.numbers[t.Relation]
	if !ok {
		relation = unknown
	}
	return Triple{v.entity(t.Head, t.HeadType), relation, v.entity(t.Tail, t.TailType)}
}
