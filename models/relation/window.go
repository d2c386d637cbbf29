package relation

import (
	"errors"
	"fmt"
	"iter"
	"sort"
)

const minWindow, maxWindow = 16, 4096

// windowing says how much of the text round a pair is read.
type windowing struct {
	Window  int `json:"window"`            // tokens
	Context int `json:"context,omitempty"` // words on each side; 0 is the rest of the pair's sentences
}

func (w windowing) validate() error {
	if w.Window < minWindow || w.Window > maxWindow {
		return fmt.Errorf("the window must be from %d to %d tokens", minWindow, maxWindow)
	}
	if w.Context < 0 {
		return errors.New("the context must be a number of words")
	}
	return nil
}

// stretch is a range of tokens.
type stretch struct{ from, to int32 }

func (s stretch) len() int32 { return s.to - s.from }

// around returns at most size tokens of s, centred on the core or, if that is longer, from its start.
func (s stretch) around(core stretch, size int32) stretch {
	from := max(min(core.from-max(size-core.len(), 0)/2, s.to-size), s.from)
	return stretch{from, min(from+size, s.to)}
}

// window is what is read of a pair. If it is too far apart for one stretch, each entity has its own.
type window struct {
	stretches [2]stretch
	entities  [2]stretch
}

func (w window) tokens() int { return int(w.stretches[0].len() + w.stretches[1].len()) }

func (w window) all() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for _, s := range w.stretches {
			for i := s.from; i < s.to; i++ {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// touching returns the tokens that overlap a range of code points.
func (p *passage) touching(start, end int) stretch {
	from := sort.Search(len(p.tokens), func(i int) bool { return int(p.tokens[i].End) > start })
	to := sort.Search(len(p.tokens), func(i int) bool { return int(p.tokens[i].Start) >= end })
	return stretch{int32(from), int32(max(from, to))}
}

// frame gives a passage its tokens, and each of its pairs a window.
func (m *Model) frame(p *passage, pairs []*pair) {
	if len(pairs) == 0 {
		return
	}
	m.network.encode(p)
	s := m.manifest.Settings
	room := int32(s.Window - m.network.extra())
	for _, pair := range pairs {
		first, second := p.touching(pair.first.start, pair.first.end), p.touching(pair.second.start, pair.second.end)
		core := stretch{first.from, max(first.to, second.to)}
		bounds := p.touching(pair.bounds(s.Context, s.Limits.Most[inLines] != unlimited))
		bounds = stretch{min(bounds.from, core.from), max(bounds.to, core.to)}
		pair.window = window{[2]stretch{bounds.around(core, room)}, [2]stretch{first, second}}
		if core.len() > room {
			left, right := bounds.around(first, room/2), bounds.around(second, room/2)
			pair.window.stretches = [2]stretch{left, {max(right.from, left.to), max(right.to, left.to)}}
		}
	}
}

// bounds returns the code points of the pair's sentences, cut down to its lines and its context if asked.
func (p *pair) bounds(context int, byLine bool) (start, end int) {
	end = p.length
	for measure, starts := range p.starts {
		opens, closes := p.first.opens[measure], max(p.first.closes[measure], p.second.closes[measure])
		switch {
		case measure == inSentences || measure == inLines && byLine:
			if opens > 0 {
				start = max(start, starts[opens-1])
			}
			if closes < len(starts) {
				end = min(end, starts[closes])
			}
		case measure == inWords && context > 0:
			if context < opens {
				start = starts[opens-context]
			}
			if context < len(starts)-closes {
				end = p.wordEnds[closes+context-1]
			}
		}
	}
	return start, end
}
