package recommend

import (
	"slices"
)

// finding ties a drug to something that the patient has.
type finding struct {
	kind string
	item *concept
	bearing
	to *route // from the item to where the bearing ends
}

// reason spells out the path from the drug to the patient.
func (f finding) reason() Reason {
	steps := slices.Clone(f.route.steps)
	if f.fact != nil {
		steps = append(steps, f.fact.step)
	}
	for _, step := range slices.Backward(f.to.steps) {
		steps = append(steps, step)
	}
	r := Reason{Kind: f.kind, Patient: f.item.name, Path: make([]Step, len(steps))}
	for i, step := range steps {
		r.Path[i] = *step
	}
	return r
}

// findings is what the graph says of one drug for one patient.
type findings struct{ indications, sideEffects, cautions, exclusions []finding }

// note keeps one finding of a kind for each of the patient's items: the first, which is the most direct.
func note(list *[]finding, f finding) {
	if !slices.ContainsFunc(*list, func(other finding) bool { return other.item == f.item && other.kind == f.kind }) {
		*list = append(*list, f)
	}
}

// chart is a patient's items, each as a concept.
type chart struct{ conditions, allergies, medications []*concept }

// examine returns the findings for each drug.
func (f *formulary) examine(c chart) []findings {
	all := make([]findings, len(f.drugs))
	for _, item := range c.conditions {
		f.matchBenefits(all, item)
	}
	for _, item := range slices.Concat(c.conditions, c.medications) {
		f.matchHarms(all, item, item.wider, true)
		f.matchHarms(all, item, item.narrower, false)
	}
	for _, item := range c.allergies {
		f.matchAllergen(all, item)
		f.matchClassmates(all, item)
		f.matchHarms(all, item, slices.Concat(item.wider, item.narrower), true)
	}
	for i := range f.drugs {
		f.matchKinds(all, i)
	}
	return all
}

// matchKinds excludes a name such as "insulin" if every kind of it that has contraindications is
// excluded. If only some are, it warns.
func (f *formulary) matchKinds(all []findings, drug int) {
	list := &all[drug].exclusions
	for _, r := range f.drugs[drug].kinds {
		if kind := f.drugOf[r.thing]; all[kind].exclusions == nil && f.drugs[kind].contraindications > 0 {
			list = &all[drug].cautions
		}
	}
	for _, r := range f.drugs[drug].kinds {
		for _, found := range all[f.drugOf[r.thing]].exclusions {
			found.route = &route{steps: slices.Concat(r.steps, found.route.steps)}
			note(list, found)
		}
	}
}

func (f *formulary) matchBenefits(all []findings, item *concept) {
	for _, role := range []Role{Indication, SideEffect} {
		for i := range item.wider {
			r := &item.wider[i]
			for _, b := range f.bearings[r.thing] {
				found, of := finding{string(role), item, b, r}, &all[b.drug]
				switch {
				case b.fact.role != role:
				case role == Indication && !r.doubted:
					note(&of.indications, found)
				case role == SideEffect && !slices.ContainsFunc(of.indications, func(f finding) bool { return f.item == item }):
					note(&of.sideEffects, found) // labels list what a drug treats among its side effects
				}
			}
		}
	}
}

// matchHarms excludes where the patient certainly has what a contraindication names, and else warns.
func (f *formulary) matchHarms(all []findings, item *concept, routes []route, certain bool) {
	for i := range routes {
		for _, b := range f.bearings[routes[i].thing] {
			found := finding{string(b.fact.role), item, b, &routes[i]}
			switch {
			case b.fact.role == Contraindication && certain && !b.ofKind:
				note(&all[b.drug].exclusions, found)
			case b.fact.role == Contraindication || b.fact.role == Interaction:
				note(&all[b.drug].cautions, found)
			}
		}
	}
}

// matchAllergen excludes the allergen, its forms and mixtures, and its members if it is a class.
func (f *formulary) matchAllergen(all []findings, item *concept) {
	routes := slices.Concat(item.wider, item.narrower)
	for i, r := range routes {
		if !r.byEdge {
			for _, member := range f.members[r.thing] {
				note(&all[member.drug].exclusions, finding{Allergy, item, member, &routes[i]})
			}
		}
	}
}

// matchClassmates guards against cross-reaction. The smallest class that the allergen shares with
// other drugs excludes them, unless it is as loose as "hypoglycemic agents". Further ones warn.
func (f *formulary) matchClassmates(all []findings, item *concept) {
	const largestFamily = 12
	var classes []*route
	count, smallest := 0, len(f.drugs)
	for i, r := range item.wider {
		if !r.byEdge {
			continue
		}
		if count++; slices.ContainsFunc(f.members[r.thing], func(member bearing) bool { return !isAllergen(all[member.drug], item) }) {
			classes, smallest = append(classes, &item.wider[i]), min(smallest, len(f.members[r.thing]))
		}
	}
	for _, class := range classes {
		members := f.members[class.thing]
		if 2*len(members) > len(f.drugs) && count > 1 {
			continue
		}
		for _, member := range members {
			switch found := (finding{SameClass, item, member, class}); {
			case isAllergen(all[member.drug], item):
			case len(members) == smallest && len(members) <= largestFamily:
				note(&all[member.drug].exclusions, found)
			default:
				note(&all[member.drug].cautions, found)
			}
		}
	}
}

func isAllergen(f findings, item *concept) bool {
	return slices.ContainsFunc(f.exclusions, func(f finding) bool { return f.item == item && f.kind == Allergy })
}
