package wordpiece

import (
	"flag"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

const mixedText = "İNSÜLİN 10 U <e1> 당뇨/HTN, Me\u0301nière 查CT及HbA1c a\u302e\u0301\u1b44 💊 \xff"

func TestSpecialTokensInTextStayText(t *testing.T) {
	wantPieces(t, fromPieces(t, "[ ] SEP MASK", Keep), "[SEP] [MASK]", "[ SEP ] [ MASK ]")
}

func TestEachInvalidByteCountsAsOneCodePoint(t *testing.T) {
	wantSpans(t, fromPieces(t, "a b", Keep), "\xff\xe4\xb8a b", 3, 4, 5, 6)
}

// With quadratic work, any of these would take minutes.
func TestLongRuns(t *testing.T) {
	const repeats = 200_000
	tokenizer := load(t, "testdata", Auto)
	for unit, want := range map[string]int{"a": 1, "\u302e\u1b44": 1, "\u0301\u0323": 0, " ": 0, " <e1>": repeats} {
		if got := len(tokenizer.Append(nil, strings.Repeat(unit, repeats))); got != want {
			t.Errorf("a run of %+q gives %d tokens, want %d", unit, got, want)
		}
	}
}

func TestAppendDoesNotAllocate(t *testing.T) {
	tokenizer := load(t, "testdata", Auto)
	var tokens []Token
	// The least of several runs, because the race detector makes a pool drop its items at random.
	var allocations []float64
	for range 50 {
		allocations = append(allocations, testing.AllocsPerRun(1, func() { tokens = tokenizer.Append(tokens[:0], mixedText) }))
	}
	if least := slices.Min(allocations); least != 0 {
		t.Errorf("%v allocations a call", least)
	}
}

func TestConcurrentCallsAgree(t *testing.T) {
	tokenizer := load(t, "testdata", Auto)
	var results [8][]Token
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { results[i] = tokenizer.Append(nil, strings.Repeat(mixedText, 50*i)) })
	}
	group.Wait()
	for i, got := range results {
		if !slices.Equal(got, tokenizer.Append(nil, strings.Repeat(mixedText, 50*i))) {
			t.Errorf("call %d differs from the same call made alone", i)
		}
	}
}

// checkTokens asserts what holds for any bytes.
func checkTokens(t interface{ Fatalf(string, ...any) }, tokenizer *Tokenizer, text string) {
	earlier := Token{ID: -7}
	tokens := tokenizer.Append([]Token{earlier}, text)
	if tokens[0] != earlier {
		t.Fatalf("dst was overwritten with %v", tokens[0])
	}
	special, length := tokenizer.Special(), int32(utf8.RuneCountInString(text))
	for i, token := range tokens[1:] {
		previous := tokens[i]
		switch {
		case token.ID < 0 || int(token.ID) >= tokenizer.Size():
			t.Fatalf("%v has no id of the vocabulary", token)
		case slices.Contains([]int32{special.CLS, special.SEP, special.Mask, special.Pad}, token.ID):
			t.Fatalf("%v is special", token)
		case token.Start < previous.Start || token.Start >= token.End || token.End > length:
			t.Fatalf("%v after %v is out of place in %d code points", token, previous, length)
		case !token.First && (i == 0 || token.ID == special.Unknown || previous.ID == special.Unknown):
			t.Fatalf("%v continues no word", token)
		}
	}
}

func TestTextsJoinedByASpaceKeepTheirTokens(t *testing.T) {
	seedRapid(t)
	texts := rapid.Map(rapid.SliceOf(rapid.OneOf(
		rapid.StringN(0, 3, -1),
		rapid.StringOfN(rapid.RuneFrom([]rune(mixedText)), 0, 3, -1),
		rapid.SampledFrom([]string{"[SEP]", "[MASK]", "metformin", "HbA1c", "\xe4\xb8", "\u200b", " "}),
	)), func(parts []string) string { return strings.Join(parts, "") })
	for _, casing := range []Casing{Keep, Lower} {
		tokenizer := load(t, "testdata", casing)
		rapid.Check(t, func(t *rapid.T) {
			// The full stops keep an added token from taking in the space.
			left, right := texts.Draw(t, "left")+".", "."+texts.Draw(t, "right")
			checkTokens(t, tokenizer, left+" "+right)
			want, shift := tokenizer.Append(nil, left), int32(utf8.RuneCountInString(left))+1
			for _, token := range tokenizer.Append(nil, right) {
				want = append(want, Token{token.ID, token.Start + shift, token.End + shift, token.First})
			}
			if got := tokenizer.Append(nil, left+" "+right); !slices.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		})
	}
}

// seedRapid fixes the seed, unless the command line has.
func seedRapid(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
}

func FuzzAppend(f *testing.F) {
	for _, text := range []string{"", mixedText, "[SEP]x </e1> 二甲双胍 type 2", "\u0f73\U0001d15e\u0334"} {
		f.Add(text)
	}
	cased, uncased := load(f, "testdata", Keep), load(f, "testdata", Lower)
	f.Fuzz(func(t *testing.T, text string) {
		checkTokens(t, cased, text)
		checkTokens(t, uncased, text)
	})
}
