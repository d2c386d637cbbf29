package tags

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestChainsGiveBackEveryMentionAndInventNone(t *testing.T) {
	const length = 12
	mention := rapid.Custom(func(t *rapid.T) Mention {
		edges := rapid.SliceOfNDistinct(rapid.IntRange(0, length), 2, 6, rapid.ID).Draw(t, "edges")
		slices.Sort(edges)
		m := Mention{Label: rapid.SampledFrom([]string{"X", "Y"}).Draw(t, "label")}
		for i := 1; i < len(edges); i += 2 {
			m.Fragments = append(m.Fragments, [2]int{edges[i-1], edges[i]})
		}
		return m
	})
	distinct := func(mentions []Mention) (names []string) {
		for _, m := range mentions {
			names = append(names, fmt.Sprint(m))
		}
		slices.Sort(names)
		return slices.Compact(names)
	}
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(mention, 0, 8).Draw(t, "mentions")
		alphabet := NewAlphabet([]string{"X", "Y"}, rapid.SampledFrom([]string{"BIG", "BIESG"}).Draw(t, "parts"))
		var got []Mention
		for _, chain := range Arrange(want) {
			path, previous := alphabet.Encode(chain, length), Outside
			for _, tag := range append(path, 0) {
				if !alphabet.Allows(previous, alphabet[tag]) {
					t.Fatalf("%v follows %v", alphabet[tag], previous)
				}
				previous = alphabet[tag]
			}
			got = append(got, alphabet.Decode(path)...)
		}
		if len(got) != len(distinct(want)) || !slices.Equal(distinct(got), distinct(want)) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestEveryAllowedPathIsTheTaggingOfItsMentions(t *testing.T) {
	alphabet := NewAlphabet([]string{"X", "Y"}, "BIESG")
	for code := range len(alphabet) * len(alphabet) * len(alphabet) * len(alphabet) {
		path, previous, allowed := make([]int32, 4), Outside, true
		for i := range path {
			path[i], code = int32(code%len(alphabet)), code/len(alphabet)
			previous, allowed = alphabet[path[i]], allowed && alphabet.Allows(previous, alphabet[path[i]])
		}
		if allowed = allowed && alphabet.Allows(previous, Outside); allowed != slices.Equal(alphabet.Encode(alphabet.Decode(path), 4), path) {
			t.Fatalf("%v is allowed: %t", path, allowed)
		}
	}
}
