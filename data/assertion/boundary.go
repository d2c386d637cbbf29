package assertion

import (
	"unicode"
	"unicode/utf8"
)

// boundary is how strongly the text is parted between two tokens. Each ends all that the weaker do.
type boundary uint8

const (
	joined    boundary = iota
	clause             // ends every scope but that of "other"
	sentence           // ends every scope but a section's
	line               // ends a section that began on its heading's line
	paragraph          // ends any section
)

// longLine is the width, in bytes, from which a line may have been wrapped.
const longLine = 45

// findBoundaries parts the text more eagerly than package sentence does: a sentence that is missed
// there costs nothing, while here it lets "no fever. cough for a week" negate the cough.
func (p *passage) findBoundaries() {
	for i := 1; i < len(p.tokens); i++ {
		t, before := &p.tokens[i], &p.tokens[i-1]
		switch {
		case t.lineEnds == 0 && before.class != mark:
		case int(before.entityEnd) > i || t.match > 0 && t.match == before.match:
		case p.matchAt(i).roles&answer != 0 && p.isMark(i-1, askingMarks):
		case t.lineEnds > 1 || t.lineEnds > 0 && p.opensUnknownHeading(i):
			t.boundary = paragraph
		case t.lineEnds > 0 && !p.isWrapped(i):
			t.boundary = line
		case p.endsSentence(i - 1):
			t.boundary = sentence
		case p.isMark(i-1, ",") && !p.continuesList(i):
			t.boundary = clause
		}
	}
}

func (p *passage) endsSentence(i int) bool {
	if p.matchAt(i).roles&(ignored|cues) != 0 {
		return false
	}
	if !p.isMark(i, ".") {
		return p.isMark(i, "!?;。")
	}
	next := &p.tokens[i+1]
	if !next.spaced {
		return next.class == han || p.isTitleCase(i+1)
	}
	initial := i > 0 && p.tokens[i-1].end-p.tokens[i-1].start == 1 && p.isCapital(i-1) && p.tokens[i-1].entityEnd == 0
	return !initial || !unicode.IsLower(next.initial)
}

func (p *passage) isCapital(i int) bool { return unicode.IsUpper(p.tokens[i].initial) }

func (p *passage) isTitleCase(i int) bool {
	last, _ := utf8.DecodeLastRuneInString(p.text[:p.tokens[i].endOffset])
	return p.isCapital(i) && unicode.IsLower(last)
}

// opensItem reports whether the line that starts at token i looks like a new entry.
func (p *passage) opensItem(i int) bool {
	numbered := unicode.IsDigit(p.tokens[i].initial) && p.isMark(i+1, ".)、")
	return numbered || p.isMark(i, "-*•·+#>[【") || p.isTitleCase(i) || p.colonAfter(i) > 0
}

// inLongLine reports whether the line is long by the end of token i.
func (p *passage) inLongLine(i int) bool {
	for j := i; j >= 0; j-- {
		if p.tokens[i].endOffset-p.tokens[j].offset >= longLine {
			return true
		}
		if p.tokens[j].lineEnds > 0 {
			break
		}
	}
	return false
}

// isWrapped reports whether the line that starts at token i goes on with the one before.
func (p *passage) isWrapped(i int) bool {
	unfinished := p.matchAt(i-1).roles&(forward|joins) != 0 || p.isMark(i-1, ",")
	if unfinished {
		return p.colonAfter(i) == 0 && p.tokens[i].class != mark
	}
	return !p.opensItem(i) && (p.inLongLine(i-1) || p.matchAt(i).roles&joins != 0)
}

// continuesList reports whether the words from token first, which follow a comma, are one more item.
func (p *passage) continuesList(first int) bool {
	if p.tokens[first].class == word && p.lastItemFollows(first) {
		return true
	}
	if p.matchAt(first).roles&forward != 0 && p.tokens[first].entityEnd == 0 {
		return false
	}
	// Chinese parts clauses with commas, and items only by exception: between bare entities.
	chinese := p.tokens[first].class == han || first > 1 && p.tokens[first-2].class == han
	if chinese && (first < 2 || p.tokens[first-2].entityEnd == 0 || p.tokens[first].entityEnd == 0) {
		return false
	}
	for i := first; i < len(p.tokens) && !p.isMark(i, ",.;!?。") && (i == first || p.tokens[i].lineEnds == 0); i++ {
		switch roles := p.matchAt(i).roles; {
		case p.tokens[i].entityEnd > 0:
		case chinese && roles&(joins|fills) == 0:
			return false
		case !chinese && roles&joins != 0:
			return true
		case roles&(predicate|nearest) != 0:
			return false
		}
	}
	return true
}

// lastItemFollows reports whether ", or" comes soon after token first, in the same clause.
func (p *passage) lastItemFollows(first int) bool {
	const reach = 16 // tokens
	for i := first; i < min(first+reach, len(p.tokens)) && !p.isMark(i, ".;!?。"); i++ {
		switch roles := p.matchAt(i).roles; {
		case roles&(stops|turns) != 0:
			return false
		case roles&resumes != 0 && p.isMark(i-1, ","):
			return true
		}
	}
	return false
}
