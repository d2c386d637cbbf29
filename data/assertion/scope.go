package assertion

import "github.com/medley/medley/data"

// How far a cue reaches past the start of a list's item, in Chinese characters. A word counts as
// two, and entities count as nothing.
var (
	forwardReach  = [aspects]int{whose: 40, whether: 14, when: 12}
	backwardReach = 5
)

func (t *token) length() int {
	if t.entityEnd > 0 {
		return 0
	}
	return [...]int{word: 2, han: 1, mark: 0}[t.class]
}

// scope is a cue while it is in force.
type scope struct {
	cue      int32 // counted from 1; 0 for none
	kind     kind
	distance int
	moved    bool  // something other than phrases of the rules has followed the cue
	until    int32 // for a cue inside an entity, the token after that entity
	brackets int   // opened since the cue
	paused   bool
	listed   bool // a backward scope has passed a word such as "and"
}

// pass moves the scope over a token of the phrase m.
func (s *scope) pass(t *token, m *match, reach int) {
	inEntity := t.entityEnd > 0
	switch {
	case inEntity:
		s.moved = true
	case m.roles&stops != 0 || s.moved && m.ended&(1<<s.kind) != 0:
		// A lesser stop straight after its cue belongs to it: "did not have", "if she develops".
		s.cue = 0
	case m.roles&(joins|resumes) != 0:
		s.distance, s.moved, s.paused = 0, true, s.paused && m.roles&resumes == 0
	case m.roles&(turns|cues|fills) == 0:
		s.paused = s.paused || s.moved && m.roles&pauses != 0 && s.kind.aspect() == whether
		s.moved = s.moved || t.class != mark
		if s.distance += t.length(); s.distance > reach {
			s.cue = 0
		}
	}
}

// spreadForward gives each token the forward cues and the section that reach it.
func (p *passage) spreadForward() {
	var scopes [aspects]scope
	var under scope // the section
	inline := false // its text began on its heading's line
	for i := range p.tokens {
		t, m := &p.tokens[i], p.matchAt(i)
		if under.moved && (t.boundary == paragraph || t.boundary == line && inline) ||
			t.entityEnd == 0 && m.roles&(heading|section|leaves) != 0 {
			under = scope{}
		}
		if under.cue != 0 && !under.moved && t.class != mark {
			under.moved, inline = true, !p.endsLine(i-1) && !p.endsLine(i-2)
		}
		if under.cue != 0 {
			t.forward[under.kind.aspect()] = under.cue
		}
		for a := range scopes {
			s := &scopes[a]
			if s.cue == 0 {
				continue
			}
			if p.endsForward(s, i) || m.roles&(heading|section) != 0 {
				s.cue = 0
				continue
			}
			if !s.paused {
				t.forward[a] = s.cue
			}
			s.pass(t, &m, forwardReach[a])
		}
		if int(m.last) != i {
			continue
		}
		opened := scope{cue: t.match, kind: m.kind, until: t.entityEnd}
		switch s := &scopes[m.kind.aspect()]; {
		case m.roles&section != 0:
			under = opened
		case m.roles&forward == 0:
		case s.cue == 0 || s.paused || s.moved && t.entityEnd == 0:
			// Of two cues in a row the first rules the second: "if no", "no suspicious".
			*s = opened
		}
	}
}

// endsForward reports whether the scope ends before token i.
func (p *passage) endsForward(s *scope, i int) bool {
	t := &p.tokens[i]
	switch t.initial {
	case '(':
		s.brackets++
	case ')':
		s.brackets--
	}
	listFollows := !s.moved && p.isMark(i-1, ":") // "Denies:" above its list
	return s.brackets < 0 || s.until > 0 && i >= int(s.until) ||
		t.boundary >= sentence && !listFollows || t.boundary == clause && s.kind != other
}

// spreadBackward gives each token the backward cues that reach it.
func (p *passage) spreadBackward() {
	var scopes [aspects]scope
	for i := len(p.tokens) - 1; i >= 0; i-- {
		t, m := &p.tokens[i], p.matchAt(i)
		for a := range scopes {
			s := &scopes[a]
			if s.cue == 0 {
				continue
			}
			t.backward[a] = s.cue
			if t.entityEnd == 0 && p.endsBackward(s, t, &m) {
				s.cue = 0
			}
			s.pass(t, &m, backwardReach)
		}
		if int(m.first) == i && m.roles&(backward|nearest) != 0 && t.entityEnd == 0 {
			scopes[m.kind.aspect()] = scope{cue: t.match, kind: m.kind}
		}
		if t.boundary >= sentence {
			scopes = [aspects]scope{}
		}
	}
}

// endsBackward reports whether the scope ends at t, a token of the phrase m that is in no entity.
func (p *passage) endsBackward(s *scope, t *token, m *match) bool {
	takesList := p.matches[s.cue-1].roles&backward != 0
	switch {
	case m.roles&joins != 0:
		s.listed = true
		return !takesList
	case t.initial == ',':
		return !s.listed
	}
	return s.moved && m.roles&(turns|cues|predicate) != 0
}

// governing returns the cue that decides a fragment's assertion, or nil.
func (p *passage) governing(fragment data.Span) *match {
	from, to := p.tokensOf(fragment)
	if from >= to {
		return nil
	}
	for a := range aspects {
		before, after := p.tokens[from].forward[a], p.tokens[to-1].backward[a]
		if a == whether && after != 0 && p.followsTopic(from) {
			after = 0
		}
		switch {
		case after != 0 && (before == 0 || p.overrules(&p.matches[after-1], &p.matches[before-1])):
			return &p.matches[after-1]
		case before != 0:
			return &p.matches[before-1]
		}
	}
	return nil
}

// followsTopic reports whether token i is in a phrase such as "the cause of her [anemia]".
func (p *passage) followsTopic(i int) bool {
	const reach = 4 // tokens
	for j := i - 1; j >= max(i-reach, 0) && p.tokens[j+1].boundary == joined; j-- {
		if m := p.matchAt(j); p.tokens[j].entityEnd == 0 && (m.roles&^fills != 0 || p.isMark(j, closingMarks)) {
			return m.roles&topic != 0
		}
	}
	return false
}

// overrules reports whether a cue after an entity wins over one before it. It is the later word on
// "suspected sepsis was ruled out", but adds nothing to "no fracture is suspected".
func (p *passage) overrules(after, before *match) bool {
	return after.kind != before.kind && (before.kind != negated || before.roles&section != 0)
}
