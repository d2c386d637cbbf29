package ner

import (
	"fmt"
	"slices"

	"github.com/medley/medley/data/sentence"
	"github.com/medley/medley/data/wordpiece"
)

// windowing says how a document is cut. Both sizes count tokens, [CLS] and [SEP] included.
type windowing struct {
	// Window is the most that the encoder sees at once. A longer sentence is read through windows
	// that overlap.
	Window int `json:"window"`
	// Context is the size up to which neighbouring sentences share a window. A model tags best what
	// is about as long as its training examples were.
	Context int `json:"context"`
}

const (
	specialTokens  = 2
	minWindow      = 8
	foreignContext = 128
)

func (w windowing) validate(positions int) error {
	if w.Window < minWindow || w.Window > positions {
		return fmt.Errorf("the window is %d tokens, and must be from %d to the encoder's %d", w.Window, minWindow, positions)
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
		ends = sentenceEnds(text, tokens)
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
func sentenceEnds(text string, tokens []wordpiece.Token) []int {
	var ends []int
	for _, start := range sentence.Starts(text) {
		i, _ := slices.BinarySearchFunc(tokens, start, func(t wordpiece.Token, start int) int { return int(t.Start) - start })
		if i < len(tokens) && tokens[i].First {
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

// window is one sequence for the encoder.
type window struct {
	ids   []int32
	words []word // those that start among the tokens that it owns

	logits []float32 // from prediction: a row for each word
}

// word is what gets a tag.
type word struct {
	row        int32 // of its first piece, in the window
	start, end int32 // in the text
	tag        int32 // for training
}

func (m *Model) windows(text string) []*window {
	tokens, special := m.tokenizer.Append(make([]wordpiece.Token, 0, len(text)/3+4), text), m.tokenizer.Special()
	var windows []*window
	for _, c := range m.manifest.Settings.cut(text, tokens) {
		w := &window{ids: append(make([]int32, 0, c.to-c.from+specialTokens), special.CLS), words: make([]word, 0, c.ownTo-c.ownFrom)}
		for i := c.from; i < c.to; i++ {
			if tokens[i].First && c.ownFrom <= i && i < c.ownTo {
				last := i
				for last+1 < len(tokens) && !tokens[last+1].First {
					last++
				}
				w.words = append(w.words, word{row: int32(len(w.ids)), start: tokens[i].Start, end: tokens[last].End})
			}
			w.ids = append(w.ids, tokens[i].ID)
		}
		if w.ids = append(w.ids, special.SEP); len(w.words) > 0 {
			windows = append(windows, w)
		}
	}
	return windows
}
