package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/assertion"
	"github.com/medley/medley/data/sentence"
	"github.com/medley/medley/data/terms"
)

// statement is a sentence, taken apart.
type statement struct {
	text    string
	phrases []phrase
}

// phrase says one thing: that some findings are there, or may be, or are not; or that a site is normal.
type phrase struct {
	assertion string
	cue       string // the words that make it other than present, which must not be swapped: "likely" and "unlikely"
	words     []word
}

type word struct {
	term string
	role role
}

func (p phrase) terms(roles ...role) (found []string) {
	for _, w := range p.words {
		if slices.Contains(roles, w.role) {
			found = append(found, w.term)
		}
	}
	return found
}

func (p phrase) has(roles ...role) bool {
	return slices.ContainsFunc(p.words, func(w word) bool { return slices.Contains(roles, w.role) })
}

func (p phrase) denies() bool { return p.assertion == assertion.Negated }

// abnormal reports whether the phrase states or suspects something other than health.
func (p phrase) abnormal() bool { return !p.denies() && p.has(finding, general, minor) }

// urgent reports whether the phrase states or suspects what must never be passed over or called well.
func (p phrase) urgent() bool {
	lists := func(r role) bool {
		return slices.ContainsFunc(p.words, func(w word) bool { return lexicon()[w.term] == r })
	}
	return (p.assertion == assertion.Present || p.assertion == assertion.Uncertain) && lists(urgent) && !lists(settled)
}

// recounts reports whether a denial tells of this patient's past, as "has resolved" does.
func (p phrase) recounts() bool { return p.denies() && pastDenial.MatchString(p.cue) }

func (p phrase) bare() bool { return !p.has(finding, general, minor, normal) }

var (
	itemMark   = regexp.MustCompile(`^(?:[\s*•·]+|[.-]+(?:\s+|$)|\(?\d{1,2}(?:[.)](?:\s+|$)|、))+`)
	numberSign = regexp.MustCompile(`(?:[<>≤≥] ?|(?:^| )[.-])$`)
	refersBack = regexp.MustCompile(`^(?i:this|these|it|they|now) `)
	pastDenial = regexp.MustCompile(`resol|longer|recur|refus|declin|suspected|considered|^free (?:since|for|at|after|until|during)|消失|不再|拒绝`)
	strayStop  = regexp.MustCompile(`\.[\s.]*$`)
)

// sentences returns where a text's sentences are, in bytes, without the numbers of a list's items.
// One such as "This may be an artefact" stays with the one before.
func sentences(text string) (spans [][2]int) {
	// Reports open sentences with small letters and with digits, too.
	starts := sentence.Starts(strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return 'X'
		}
		return unicode.ToUpper(r)
	}, text))
	add := func(from, to int) {
		from += len(itemMark.FindString(text[from:to]))
		if last := len(spans) - 1; last >= 0 && refersBack.MatchString(text[from:to]) {
			from, spans = spans[last][0], spans[:last]
		}
		if kept := strayStop.ReplaceAllString(strings.TrimSpace(text[from:to]), "."); strings.ContainsFunc(kept, unicode.IsLetter) {
			spans = append(spans, [2]int{from, from + len(kept)})
		}
	}
	from, index := 0, 0
	for at := range text {
		if len(starts) > 0 && starts[0] == index {
			add(from, at)
			from, starts = at, starts[1:]
		}
		index++
	}
	add(from, len(text))
	return spans
}

// mention is a word in its place.
type mention struct {
	terms.Token
	word
	span           data.Span
	cued           bool // it is part of a phrase of the assertion rules
	assertion, cue string
}

// parse takes a text apart. A heading such as "Family history:" reaches over its sentences.
func parse(text string) []statement { return statementsOf(text, assess(text)) }

func statementsOf(text string, mentions []mention) (statements []statement) {
	for _, span := range sentences(text) {
		from := sortedIndex(mentions, span[0])
		own := mentions[from:sortedIndex(mentions, span[1])]
		statements = append(statements, statement{strings.Join(strings.Fields(text[span[0]:span[1]]), " "), markAbsences(join(divide(text, own)))})
	}
	return statements
}

func sortedIndex(mentions []mention, start int) int {
	at, _ := slices.BinarySearchFunc(mentions, start, func(m mention, start int) int { return m.Start - start })
	return at
}

// mentionsOf takes Chinese by characters, but for the pairs that the lexicon has.
func mentionsOf(text string) (mentions []mention) {
	at, index := 0, 0
	for token := range terms.Words(text) {
		known, listed := lookUp(token)
		m, last := mention{Token: token, word: known}, len(mentions)-1
		switch {
		case token.Kind == terms.Pair && listed && mentions[last].Start == token.Start:
			mentions = mentions[:last]
		case token.Kind == terms.Pair || last >= 0 && token.Start < mentions[last].End:
			continue
		case strings.ContainsFunc(m.term, unicode.IsDigit):
			m.role, m.term = detail, strings.TrimSpace(numberSign.FindString(text[max(token.Start-4, 0):token.Start]))+m.term
		case m.role == normal && last >= 0 && slices.Contains(departures, mentions[last].Word):
			m.role, m.term = finding, mentions[last].Word+" "+m.term
		case token.Kind == terms.Stop && !listed:
			m.role = filler
		}
		at, index = token.Start, index+utf8.RuneCountInString(text[at:token.Start])
		m.span = data.Span{index, index + utf8.RuneCountInString(text[token.Start:token.End])}
		mentions = append(mentions, m)
	}
	return mentions
}

// assess asks the assertion rules about every word that says something.
func assess(text string) []mention {
	mentions, rules := mentionsOf(text), assertion.Default()
	doc, cues := data.Document{Text: text}, rules.Cues(text)
	var asked []*mention
	for i := range mentions {
		m := &mentions[i]
		for len(cues) > 0 && cues[0].End() <= m.span.Start() {
			cues = cues[1:]
		}
		m.cued = len(cues) > 0 && cues[0].Start() <= m.span.Start()
		if !m.cued && m.role != filler {
			asked, doc.Entities = append(asked, m), append(doc.Entities, data.Entity{Spans: []data.Span{m.span}})
		}
	}
	rules.Apply(&doc)
	governing := map[int]bool{}
	for i, e := range doc.Entities {
		if asked[i].assertion = e.Assertion; e.Cue != nil {
			asked[i].cue = strings.ToLower(e.Cue.Text)
			for at := e.Cue.Span.Start(); at < e.Cue.Span.End() && !governing[at]; at++ {
				governing[at] = true
			}
		}
	}
	// A cue that governs nothing, as in "no change" or "no suspicious mass", is words like any others.
	next := ""
	for i := range slices.Backward(mentions) {
		m := &mentions[i]
		if i+1 < len(mentions) && strings.TrimSpace(text[m.End:mentions[i+1].Start]) != "" {
			next = ""
		}
		switch {
		case !m.cued:
			next = m.assertion
		case governing[m.span.Start()]:
			m.role, next = filler, ""
		case m.Word == "no" || m.Word == "not" || m.Word == "without":
			m.role, m.assertion = finding, assertion.Present
		default:
			m.assertion = cmp.Or(next, assertion.Present)
		}
	}
	return mentions
}

var (
	alternatives = []string{"or", "versus", "vs", "或"}
	conjunctions = []string{"and", "with", "but", "except", "though", "although", "however", "和", "及", "与", "伴", "并", "但"}
	// Before "normal" or "inflated", these make a finding of it.
	departures = []string{"above", "below", "over", "under", "outside", "beyond"}
	// After a comma, these open a new finding, and not another item of a denied list.
	openers = []string{"mild", "mildly", "moderate", "minimal", "severe", "stable", "unchanged", "persistent", "normal", "clear"}
)

// divide cuts a sentence at commas and conjunctions outside brackets, and where the assertion changes.
func divide(text string, mentions []mention) (phrases []phrase) {
	cut, hedged, reopened, unclear, joined, depth := true, "", false, false, false, 0
	for i, m := range mentions {
		gap := ""
		if i > 0 {
			gap = text[mentions[i-1].End:m.Start]
		}
		depth = max(depth+strings.Count(gap, "(")-strings.Count(gap, ")"), 0)
		if depth == 0 && strings.ContainsAny(gap, ".,;，；、") {
			cut, reopened = true, slices.Contains(openers, m.Word)
			unclear = strings.Contains(gap, ",") && mayEndDenial(mentions[i:])
		}
		switch last := len(phrases) - 1; {
		case slices.Contains(alternatives, m.Word):
			// "Effusion or scarring" asserts neither.
			if cut, hedged = true, "or"; last >= 0 && phrases[last].assertion == assertion.Present && !phrases[last].has(normal) {
				phrases[last].assertion, phrases[last].cue = assertion.Uncertain, hedged
			}
		case slices.Contains(conjunctions, m.Word):
			cut, joined = cut || depth == 0, true
		case m.role == filler:
			reopened, unclear = reopened && !m.cued, unclear && !m.cued
		case m.role == hedge:
			hedged = m.term
		default:
			if m.cue == "suspicious" && last >= 0 && phrases[last].denies() && !joined {
				m.assertion = assertion.Negated // an item of the denied list
			}
			switch {
			case m.assertion != assertion.Negated:
			case reopened:
				m.assertion, m.cue = assertion.Present, ""
			case unclear:
				m.assertion, m.cue = assertion.Uncertain, ","
			case m.role == normal:
				m.assertion, m.cue, m.word = assertion.Present, "", word{"not " + m.term, finding}
			}
			if m.assertion == assertion.Present && hedged != "" {
				m.assertion, m.cue = assertion.Uncertain, hedged
			}
			if cut || phrases[last].assertion != m.assertion {
				phrases, cut = append(phrases, phrase{assertion: m.assertion, cue: m.cue}), false
			}
			phrases[len(phrases)-1].words = append(phrases[len(phrases)-1].words, m.word)
		}
	}
	return phrases
}

// mayEndDenial reports whether the words after a comma could be a finding, as in "no pneumothorax, left
// effusion": they open with a side or a size, and no "or" closes the list.
func mayEndDenial(rest []mention) bool {
	first := slices.IndexFunc(rest, func(m mention) bool { return m.role != filler })
	return first >= 0 && (rest[first].role == detail || rest[first].role == minor) &&
		!slices.ContainsFunc(rest, func(m mention) bool { return m.cued || m.Word == "or" || m.Word == "nor" })
}

// markAbsences makes a finding of a denied site, as in "the left breast is absent" or "no pulse".
func markAbsences(phrases []phrase) []phrase {
	for i, p := range phrases {
		if p.denies() && p.bare() && p.has(site) {
			phrases[i] = phrase{assertion: assertion.Present, words: append(p.words, word{"absent", finding})}
		}
	}
	return phrases
}

// join gives a phrase that only names sites or sides to the next one, as in "the heart and lungs are
// normal", or else to the last. A side between two findings could be either's, so it makes one of them.
func join(phrases []phrase) (joined []phrase) {
	var waiting phrase
	for _, p := range phrases {
		last := len(joined) - 1
		switch {
		case p.bare() && (len(waiting.words) == 0 || waiting.denies() == p.denies()):
			p.words = append(waiting.words, p.words...)
			waiting = p
			continue
		case len(waiting.words) > 0 && (p.bare() || waiting.denies() && !p.denies()):
			joined = append(joined, waiting, p)
		case waiting.has(detail) && last >= 0 && joined[last].abnormal() && joined[last].assertion == p.assertion:
			joined[last].words = append(append(joined[last].words, waiting.words...), p.words...)
		default:
			p.words = append(waiting.words, p.words...)
			joined = append(joined, p)
		}
		waiting = phrase{}
	}
	if last := len(joined) - 1; last >= 0 && joined[last].denies() == waiting.denies() {
		joined[last].words = append(joined[last].words, waiting.words...)
	} else if len(waiting.words) > 0 {
		joined = append(joined, waiting)
	}
	return joined
}
