package report

import (
	"cmp"
	"maps"
	"slices"
)

// A reassurance is something that a report can say is well: "=heart" calls the heart normal, "-effus"
// denies an effusion, and "-" denies any abnormality.
func (p phrase) reassurances() (keys []string) {
	for _, w := range p.words {
		switch {
		case p.denies() && w.role == general:
			keys = append(keys, "-")
		case p.denies() && (w.role == finding || w.role == site && p.bare()):
			keys = append(keys, "-"+w.term)
		case !p.denies() && w.role == site && p.has(normal):
			keys = append(keys, "="+w.term)
		}
	}
	if keys == nil && !p.abnormal() {
		return []string{"="}
	}
	return keys
}

// findings returns the words of what a text states or suspects, each once.
func findings(statements []statement) []string {
	return gather(statements, func(p phrase) []string {
		if !p.abnormal() {
			return nil
		}
		return p.terms(finding, general, minor)
	})
}

func gather(statements []statement, of func(phrase) []string) (all []string) {
	for _, s := range statements {
		for _, p := range s.phrases {
			all = append(all, of(p)...)
		}
	}
	return distinct(all)
}

func distinct(words []string) []string {
	slices.Sort(words)
	return slices.Compact(words)
}

func includes(all, some []string) bool {
	return !slices.ContainsFunc(some, func(word string) bool { return !slices.Contains(all, word) })
}

// customs are what the training reports do, given their inputs' findings.
type customs struct {
	Routine  []string          `json:"routine"` // the reassurances that are common, sorted
	Findings map[string]custom `json:"findings"`
}

type custom struct {
	Carried float32 `json:"carried"` // the chance that the report repeats it
	Beside  []int   `json:"beside"`  // the routine reassurances that go with it
}

const (
	routineShare   = 0.005 // of the reports
	leastLift      = 0.3   // how often a reassurance must come with a finding, against its usual rate
	unknownCarried = 0.7
	significant    = 0.5 // a finding that is carried this often must be in the draft
)

func learnCustoms(sources, targets [][]statement) customs {
	given, totals := make([][]string, len(targets)), map[string]int{}
	for i, target := range targets {
		given[i] = gather(target, phrase.reassurances)
		for _, key := range given[i] {
			totals[key]++
		}
	}
	maps.DeleteFunc(totals, func(_ string, count int) bool { return float64(count) < routineShare*float64(len(targets)) })
	c := customs{slices.Sorted(maps.Keys(totals)), map[string]custom{}}
	having := map[string][]int{}
	for i, source := range sources {
		for _, term := range findings(source) {
			having[term] = append(having[term], i)
		}
		given[i] = append(given[i], findings(targets[i])...)
	}
	for term, records := range having {
		together := map[string]int{}
		for _, i := range records {
			for _, key := range given[i] {
				together[key]++
			}
		}
		learnt := custom{Carried: float32((float64(together[term]) + unknownCarried) / float64(len(records)+1))}
		for k, key := range c.Routine {
			if expected := float64(len(records)*totals[key]) / float64(len(targets)); float64(together[key]) >= leastLift*expected {
				learnt.Beside = append(learnt.Beside, k)
			}
		}
		c.Findings[term] = learnt
	}
	return c
}

// place is a phrase of the input.
type place struct{ statement, phrase int }

// guard decides which sentences an input's draft may have.
type guard struct {
	*customs
	input    []statement
	findings []string
	affected []string // the sites that have a finding
	said     []string // the input's own reassurances
}

func newGuard(c *customs, input []statement) *guard {
	return &guard{c, input, findings(input), gather(input, func(p phrase) []string {
		if !p.abnormal() {
			return nil
		}
		return p.terms(site)
	}), gather(input, phrase.reassurances)}
}

// carried returns the greatest chance that a report would repeat one of the phrases' findings.
func (g *guard) carried(phrases ...phrase) (chance float64) {
	for _, p := range phrases {
		for _, term := range p.terms(finding) {
			if p.abnormal() {
				chance = max(chance, cmp.Or(float64(g.Findings[term].Carried), unknownCarried))
			}
		}
	}
	return chance
}

// admits reports whether a sentence may be in the draft, and which of the input's phrases it states.
// All its findings must come from one sentence of the input, and all else in it must be fit to say.
func (g *guard) admits(s statement) (stated []place, ok bool) {
	var claims []phrase
	sided := false
	for _, p := range s.phrases {
		if p.abnormal() || p.has(detail) && !p.sweeping() || p.bare() && !p.denies() {
			claims, sided = append(claims, p), sided || p.has(detail)
		}
		if (p.denies() || p.has(normal)) && !g.mayReassure(p) {
			return nil, false
		}
	}
	for i, source := range g.input {
		stated = stated[:0]
		for _, claim := range claims {
			if j := slices.IndexFunc(source.phrases, func(p phrase) bool { return supports(p, claim, sided) }); j >= 0 {
				stated = append(stated, place{i, j})
			}
		}
		if len(stated) == len(claims) {
			return stated, slices.ContainsFunc(s.phrases, func(p phrase) bool { return !p.bare() || p.denies() })
		}
	}
	return nil, false
}

// sweeping reports whether the phrase's only sides are both, and it says that all is well with them.
func (p phrase) sweeping() bool {
	return (p.denies() || p.has(normal)) && includes([]string{"both", "bilater", "双", "两"}, p.terms(detail))
}

// supports wants the same findings, as sure and in the same words; a claim may leave out sites and
// minor words. It has all the sides and measurements in their order or, if its sentence has none, none.
func supports(source, claim phrase, sided bool) bool {
	details := source.terms(detail)
	switch {
	case source.assertion != claim.assertion || !source.denies() && source.cue != claim.cue:
		return false
	case !slices.Equal(distinct(source.terms(finding, general, normal)), distinct(claim.terms(finding, general, normal))):
		return false
	case !includes(source.terms(site, minor), claim.terms(site, minor)) || sided && !slices.Equal(details, claim.terms(detail)):
		return false
	case !claim.has(finding):
		return slices.Equal(source.words, claim.words)
	}
	// With several findings and several details, which goes with which rests on the order.
	return !sided || len(details) < 2 || len(claim.terms(finding)) < 2 || slices.Equal(source.terms(finding, detail), claim.terms(finding, detail))
}

// mayReassure refuses to deny a word of the input's findings, or to call a site normal that has one.
// What the input does not say itself must be routine, and must go with each finding in training.
// That keeps "the heart is normal" from cardiomegaly, and "no acute disease" from anything unknown.
func (g *guard) mayReassure(p phrase) bool {
	clashes := func(with []string, roles ...role) bool {
		return slices.ContainsFunc(p.terms(roles...), func(term string) bool { return slices.Contains(with, term) })
	}
	if p.denies() && clashes(g.findings, finding, general) || (!p.denies() || !p.has(finding, general)) && clashes(g.affected, site) {
		return false
	}
	for _, key := range p.reassurances() {
		if !p.has(general) && key != "=" && slices.Contains(g.said, key) {
			continue
		}
		k, routine := slices.BinarySearch(g.Routine, key)
		if !routine || slices.ContainsFunc(g.findings, func(term string) bool { return !slices.Contains(g.Findings[term].Beside, k) }) {
			return false
		}
	}
	return true
}

// contradicts checks a whole draft by the assertion rules alone: it states or suspects a word that the
// input only denies, denies one that the input only states, or has a side or number that the input lacks.
func contradicts(draft, input []statement) bool {
	denied := func(p phrase) []string {
		if !p.denies() {
			return nil
		}
		return p.terms(finding)
	}
	details := func(p phrase) []string {
		if p.sweeping() {
			return nil
		}
		return p.terms(detail)
	}
	flipped := func(drafted, same, opposite []string) bool {
		return slices.ContainsFunc(drafted, func(term string) bool { return slices.Contains(opposite, term) && !slices.Contains(same, term) })
	}
	present, absent := findings(input), gather(input, denied)
	return flipped(findings(draft), present, absent) || flipped(gather(draft, denied), absent, present) || !includes(gather(input, details), gather(draft, details))
}
