package sentence

import (
	"slices"
	"strings"
	"testing"
)

func TestStarts(t *testing.T) {
	// A bar marks each start.
	for _, marked := range []string{
		"No fever. |Start aspirin! |Why? |He said \"stop.\" |Then he left.",
		"Tokens are spaced . |So is this ( one . ) |End",
		"E. coli and S. Aureus, St. John's wort, Dr. Wu, 2.5 mg, p.o. daily, J . Smith.",
		"a line that is\nWrapped\r\n\r\n|a paragraph",
		"无发热。|咳嗽“三天！”|否认",
		"",
	} {
		var want []int
		for i, r := range []rune(marked) {
			if r == '|' {
				want = append(want, i-len(want))
			}
		}
		if got := Starts(strings.ReplaceAll(marked, "|", "")); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", marked, got, want)
		}
	}
}
