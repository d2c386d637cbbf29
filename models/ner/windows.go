package ner

import (
	"fmt"
	"slices"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/sentence"
	"github.com/medley/medley/data/wordpiece"
)

// windowing says how a document is cut. Both sizes count tokens, [CLS] and [SEP] included.
type windowing struct {
	// Window is the most that the network sees at once. A longer sentence is read through windows
	// that overlap.
	Window int `json:"window"`
	// Context is the size up to which neighbouring sentences share a window. A model tags best what
	// is about as long as its training examples were.
	Context int `json:"context"`

	whole []data.Entity // in training: no sentence ends within one of these
}

const (
	specialTokens = 2
	minWindow     = 8
)

func (w windowing) validate(positions int) error {
	if w.Window < minWindow || w.Window > positions {
		return fmt.Errorf("the window is %d tokens, and must be from %d to the network's %d", w.Window, minWindow, positions)
	}
	return nil
}

// cut is a window's range of a document's tokens. It answers for the tokens from ownFrom to ownTo,
// and sees the rest as context. Every token has exactly one owner.
type cut struct{ from, ownFrom, ownTo, to int }

func (w windowing) cut(text string, tokens []wordpiece.Token) []cut {
	room := w.Window - specialTokens
	shared := min(w.Context-specialTokens, room)
	var ends []int
	if len(tokens) > shared {
		ends = w.sentenceEnds(text, tokens)
	}
	var cuts []cut
	from, to := 0, 0 // the sentences gathered so far
	flush := func() {
		cuts = appendOverlapping(cuts, from, to, room)
		from = to
	}
	for _, end := range append(ends, len(tokens)) {
		if end-from > shared {
			flush()
		}
		to = end
	}
	flush()
	return cuts
}

// sentenceEnds returns the index of each token that starts a new sentence.
func (w windowing) sentenceEnds(text string, tokens []wordpiece.Token) (ends []int) {
	starts := sentence.Starts(text)
	inside := make([]bool, len(starts))
	for _, e := range w.whole {
		first, _ := slices.BinarySearch(starts, e.Spans[0].Start()+1)
		for i := first; i < len(starts) && starts[i] < e.Spans[len(e.Spans)-1].End(); i++ {
			inside[i] = true
		}
	}
	for n, start := range starts {
		i, _ := slices.BinarySearchFunc(tokens, start, func(t wordpiece.Token, start int) int { return int(t.Start) - start })
		if !inside[n] && i < len(tokens) && tokens[i].First {
			ends = append(ends, i)
		}
	}
	return ends
}

// appendOverlapping covers the tokens from start to end. Where they need several windows, each token
// gets at least an eighth of a window of context on both sides.
func appendOverlapping(cuts []cut, start, end, room int) []cut {
	margin := (room + 7) / 8
	for own := start; own < end; own = cuts[len(cuts)-1].ownTo {
		from := max(min(own-margin, end-room), start)
		next := cut{from, own, end, min(from+room, end)}
		if next.to < end {
			next.ownTo = next.to - margin
		}
		cuts = append(cuts, next)
	}
	return cuts
}

// window is one sequence for the network.
type window struct {
	ids   []int32
	words []word // those that start among its tokens
	first int    // the place of the first of them in the document
	own   [2]int // the range of them that it answers for
	spelt

	// For training.
	tags    [][]int32 // for each chain and word
	classes []int32   // 0 if it has no entity, or else 1 more than each label that it has
	cached  int       // the first row of its words' vectors, in a hybrid network

	// From prediction: for each chain, what the head found for each owned word.
	results [][]float32
}

func (w *window) owned() []word { return w.words[w.own[0]:w.own[1]] }

// word is what gets a tag.
type word struct {
	row        int32 // of its first piece, in the window
	start, end int32 // in the text
}

// windows cuts a text's tokens, and puts the given ids before and after each window's.
func (w windowing) windows(text string, tokens []wordpiece.Token, before, after []int32) (windows []*window) {
	owned := 0
	for _, c := range w.cut(text, tokens) {
		next := &window{ids: append(make([]int32, 0, c.to-c.from+specialTokens), before...), words: make([]word, 0, c.to-c.from)}
		for i := c.from; i < c.to; i++ {
			if tokens[i].First {
				last := i
				for last+1 < len(tokens) && !tokens[last+1].First {
					last++
				}
				next.words = append(next.words, word{row: int32(len(next.ids)), start: tokens[i].Start, end: tokens[last].End})
			}
			if next.ids = append(next.ids, tokens[i].ID); i < c.ownFrom {
				next.own[0] = len(next.words)
			}
			if i < c.ownTo {
				next.own[1] = len(next.words)
			}
		}
		if next.ids, next.first = append(next.ids, after...), owned-next.own[0]; len(next.owned()) > 0 {
			windows, owned = append(windows, next), owned+len(next.owned())
		}
	}
	return windows
}

// ownedWords returns all the words of a document.
func ownedWords(windows []*window) []word {
	if len(windows) == 1 {
		return windows[0].owned()
	}
	var words []word
	for _, w := range windows {
		words = append(words, w.owned()...)
	}
	return words
}
