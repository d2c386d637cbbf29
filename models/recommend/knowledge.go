package recommend

import (
	"cmp"
	"slices"

	"github.com/medley/medley/data/assertion"
	"github.com/medley/medley/data/graph"
)

// sourcesShown is how many places a step names; the graph's folder has them all.
const sourcesShown = 3

// The relations of steps that rest on the words of two names, and on no edge.
const (
	ByName  = "matches by name"
	ByOrgan = "may be akin to"
)

// Step is one link of a path, as the graph states it.
type Step struct {
	Head     string           `json:"head"`
	Relation string           `json:"relation"`
	Tail     string           `json:"tail"`
	Sources  []graph.Evidence `json:"sources,omitempty"`
	// Withheld is the assertion of a harm that the graph does not hold as a fact.
	Withheld string `json:"withheld,omitempty"`
}

// fact is an edge with a role, turned to lead from the drug or from the narrower thing.
type fact struct {
	role     Role
	to       int
	strength float64
	step     *Step
}

// thing is a node of the graph, or a name from elsewhere that must be matched like one.
type thing struct {
	name           string
	wordings       []wording
	facts          []fact // about a drug
	same, up, down []fact
	isDrug         bool
}

type knowledge struct {
	things  []thing
	inGraph int // things before this are the graph's nodes
	byWord  map[string][]int
	unused  []string // relations that touch a drug and have no role
}

func newKnowledge(g *graph.Graph, given map[string]Role) *knowledge {
	k := &knowledge{inGraph: len(g.Nodes), byWord: map[string][]int{}}
	for _, node := range g.Nodes {
		k.add(node.Name, append([]string{node.Code}, node.Aliases...)...)
	}
	known := map[string]meaning{}
	for _, edge := range g.Edges {
		if _, ok := known[edge.Relation]; !ok {
			known[edge.Relation] = meaningOf(edge.Relation, given)
		}
		m, head, tail := known[edge.Relation], g.Nodes[edge.Head], g.Nodes[edge.Tail]
		if m.role != KindOf && drugType.MatchString(head.Type) != drugType.MatchString(tail.Type) {
			m.reversed = drugType.MatchString(tail.Type)
		}
		sources := slices.SortedStableFunc(slices.Values(edge.Evidence), func(a, b graph.Evidence) int { return cmp.Compare(b.Score, a.Score) })
		k.link(edge.Head, edge.Tail, m, float64(edge.Score()), &Step{Head: head.Name, Relation: edge.Relation, Tail: tail.Name, Sources: sources[:min(len(sources), sourcesShown)]})
	}
	// "Do not give it if there is renal failure" is no finding, and must still exclude. "It may cause nausea" still weighs.
	for _, w := range g.Withheld {
		if m := meaningOf(w.Relation, given); m.role == Contraindication || m.role == Interaction || m.role == SideEffect && w.Assertion == assertion.Uncertain {
			step := &Step{w.Head, w.Relation, w.Tail, []graph.Evidence{w.Evidence}, w.Assertion}
			k.link(k.add(w.Head), k.add(w.Tail), m, 1, step)
		}
	}
	for _, edge := range g.Edges {
		if known[edge.Relation].role == "" && (k.things[edge.Head].isDrug || k.things[edge.Tail].isDrug) && !slices.Contains(k.unused, edge.Relation) {
			k.unused = append(k.unused, edge.Relation)
		}
	}
	drugs := map[string]bool{}
	for _, t := range k.things {
		if t.isDrug {
			drugs[graph.Fold(t.name)] = true
		}
	}
	for _, w := range g.Withheld {
		if !slices.Contains(k.unused, w.Relation) && meaningOf(w.Relation, given).role == "" && (drugs[graph.Fold(w.Head)] || drugs[graph.Fold(w.Tail)]) {
			k.unused = append(k.unused, w.Relation)
		}
	}
	return k
}

func (k *knowledge) add(name string, others ...string) int {
	index, t := len(k.things), thing{name: name}
	for _, name := range append([]string{name}, others...) {
		if name == "" {
			continue
		}
		w := wordingOf(name)
		t.wordings = append(t.wordings, w)
		for _, word := range w.keys() {
			if holders := k.byWord[word]; len(holders) == 0 || holders[len(holders)-1] != index {
				k.byWord[word] = append(holders, index)
			}
		}
	}
	k.things = append(k.things, t)
	return index
}

func (k *knowledge) link(from, to int, m meaning, score float64, step *Step) {
	if m.reversed {
		from, to = to, from
	}
	forward, backward := fact{m.role, to, min(max(score, 0.01), 1), step}, fact{m.role, from, 1, step}
	head, tail := &k.things[from], &k.things[to]
	switch m.role {
	case KindOf:
		head.up, tail.down = append(head.up, forward), append(tail.down, backward)
	case Synonym:
		head.same = append(head.same, forward)
		tail.same = append(tail.same, backward)
	case Contraindication, Interaction: // these hold whichever way they were written
		tail.facts = append(tail.facts, backward)
		fallthrough
	case Indication, SideEffect:
		head.facts, head.isDrug = append(head.facts, forward), true
	}
}

// route leads from a name to a thing.
type route struct {
	thing   int
	steps   []*Step
	byEdge  bool // it takes an edge to something broader or narrower
	byName  bool // it takes a name that holds another's words
	doubted bool // that is too little to rest an indication on: "pulmonary hypertension" is no "hypertension"
}

func (r route) then(thing int, step *Step) route {
	r.thing, r.steps = thing, append(slices.Clip(r.steps), step)
	return r
}

// concept is all that a name may stand for. Wider starts with the things that are the same.
type concept struct {
	name                  string
	same, wider, narrower []route
}

// conceptOf follows synonyms, edges and names from a name. Words lead on from the broader things of
// a condition, but not from a drug's classes: a dopamine antagonist is no dopamine.
func (k *knowledge) conceptOf(name string, isDrug bool) *concept {
	c, own := &concept{name: name}, []wording{wordingOf(name)}
	seen := map[int]bool{}
	visit := func(routes *[]route, r route) {
		if !seen[r.thing] {
			seen[r.thing], *routes = true, append(*routes, r)
		}
	}
	byWords := func(routes *[]route, from route, fromName string, wordings []wording, fits func(own, other wording) bool) {
		for _, w := range wordings {
			for _, word := range w.keys() {
				for _, other := range k.byWord[word] {
					t := &k.things[other]
					if i := slices.IndexFunc(t.wordings, func(o wording) bool { return fits(w, o) }); i >= 0 && !seen[other] {
						r := from.then(other, &Step{Head: fromName, Relation: ByName, Tail: t.name})
						if !w.same(t.wordings[i]) {
							r.byName, r.doubted = true, r.doubted || len(t.wordings[i].words) < 2 || w.denies && !t.wordings[i].denies
						} else if graph.Fold(fromName) == graph.Fold(t.name) {
							r.steps = from.steps
						}
						visit(routes, r)
					}
				}
			}
		}
	}
	// spread grows a list while it walks it. Edges come before words, being firmer.
	spread := func(routes *[]route, edges func(*thing) []fact, fits func(own, other wording) bool) {
		for walked, worded := 0, -1; worded < len(*routes); worded++ {
			for ; walked < len(*routes); walked++ {
				from := (*routes)[walked]
				for _, f := range slices.Concat(k.things[from.thing].same, edges(&k.things[from.thing])) {
					r := from.then(f.to, f.step)
					r.byEdge = r.byEdge || f.role == KindOf
					visit(routes, r)
				}
			}
			if worded < 0 {
				byWords(routes, route{}, name, own, fits)
			} else if from := (*routes)[worded]; !from.byName && (!isDrug || !from.byEdge) {
				byWords(routes, from, k.things[from.thing].name, k.things[from.thing].wordings, fits)
			}
		}
	}
	spread(&c.same, func(*thing) []fact { return nil }, wording.same)
	c.wider = slices.Clone(c.same)
	spread(&c.wider, func(t *thing) []fact { return t.up }, func(own, other wording) bool { return own.holds(other) && !other.isCode() })
	c.narrower = slices.Clone(c.same)
	spread(&c.narrower, func(t *thing) []fact { return t.down }, func(own, other wording) bool { return other.holds(own) && !own.isCode() })
	c.narrower = c.narrower[len(c.same):]
	return c
}

func (k *knowledge) isInGraph(c *concept) bool {
	return slices.ContainsFunc(c.same, func(r route) bool { return r.thing < k.inGraph })
}

// hasKin reports whether edges lead from a drug or a class to others.
func (c *concept) hasKin() bool {
	return slices.ContainsFunc(slices.Concat(c.wider, c.narrower), func(r route) bool { return r.byEdge })
}

// namesDrug reports whether a name is that of a drug, of a form of one, or of a mixture.
func (k *knowledge) namesDrug(name string) bool {
	c := k.conceptOf(name, true)
	return slices.ContainsFunc(slices.Concat(c.wider, c.narrower), func(r route) bool { return k.things[r.thing].isDrug })
}
