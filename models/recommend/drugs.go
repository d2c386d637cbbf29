package recommend

// drug is something that can be suggested: a drug of the graph, of the history, or of both.
type drug struct {
	*concept
	inGraph           bool
	recordedAs        string // its name in the history
	contraindications int
	sideEffects       int
	kinds             []*route // for a name such as "insulin" that the graph lacks: its drugs whose names hold it
}

// bearing is a fact that bears on a drug, directly or through its class, its parts or its kinds.
type bearing struct {
	drug   int
	route  *route // from the drug to the fact's head
	fact   *fact  // nil where the route itself is meant
	ofKind bool   // it is stated of a narrower drug only
}

// formulary lists the drugs, and finds them from the things that a patient has.
type formulary struct {
	drugs    []drug
	drugOf   map[int]int // by the things that are the same as it
	bearings [][]bearing // by the fact's tail
	members  [][]bearing // by thing: the drugs that are it, have it, or are of its class
}

func newFormulary(k *knowledge, recorded []string) (f *formulary, ofRecorded []int) {
	first := len(k.things)
	for _, name := range recorded {
		k.things[k.add(name)].isDrug = true
	}
	f = &formulary{drugOf: map[int]int{}, bearings: make([][]bearing, len(k.things)), members: make([][]bearing, len(k.things))}
	for i, t := range k.things {
		if t.isDrug {
			f.addWithMembers(k, i)
		}
	}
	for i, name := range recorded {
		ofRecorded = append(ofRecorded, f.drugOf[first+i])
		f.drugs[ofRecorded[i]].recordedAs = name
	}
	for i := range f.drugs {
		f.gather(k, i)
	}
	return f, ofRecorded
}

func (f *formulary) addWithMembers(k *knowledge, thing int) {
	if _, ok := f.drugOf[thing]; ok {
		return
	}
	c := k.conceptOf(k.things[thing].name, true)
	for _, r := range c.same {
		f.drugOf[r.thing] = len(f.drugs)
	}
	f.drugs = append(f.drugs, drug{concept: c, inGraph: k.isInGraph(c)})
	for _, r := range c.same {
		for _, member := range k.things[r.thing].down {
			f.addWithMembers(k, member.to)
		}
	}
}

// gather indexes what bears on a drug. A drug of the graph takes only harms from a name within its
// own, while one that the graph lacks also takes indications.
func (f *formulary) gather(k *knowledge, index int) {
	d := &f.drugs[index]
	for i := range d.wider {
		r := &d.wider[i]
		f.members[r.thing] = append(f.members[r.thing], bearing{drug: index, route: r})
		for j := range k.things[r.thing].facts {
			fact := &k.things[r.thing].facts[j]
			switch {
			case fact.role == Indication && r.byName && d.inGraph:
				continue
			case r.byName: // one part's edges do not vouch for the whole
			case fact.role == Contraindication:
				d.contraindications++
			case fact.role == SideEffect:
				d.sideEffects++
			}
			f.bearings[fact.to] = append(f.bearings[fact.to], bearing{index, r, fact, false})
		}
	}
	for i := range d.narrower {
		r := &d.narrower[i]
		if _, isDrug := f.drugOf[r.thing]; !isDrug || r.thing >= k.inGraph {
			continue
		}
		if !d.inGraph {
			d.kinds = append(d.kinds, r)
		}
		for j := range k.things[r.thing].facts {
			if fact := &k.things[r.thing].facts[j]; fact.role != SideEffect && (fact.role != Indication || !d.inGraph) {
				f.bearings[fact.to] = append(f.bearings[fact.to], bearing{index, r, fact, true})
			}
		}
	}
}
