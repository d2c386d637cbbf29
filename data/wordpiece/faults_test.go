package wordpiece

import (
	"slices"
	"testing"
)

// Each of these tests is a fault that was reported against another tokenizer or a program using one.

func TestTurkishCapitalsKeepLaterOffsets(t *testing.T) {
	tokenizer := fromPieces(t, "insulin 10 u", Lower)
	wantPieces(t, tokenizer, "İNSÜLİN 10 U", "insulin 10 u")
	wantSpans(t, tokenizer, "İNSÜLİN 10 U", 0, 7, 8, 10, 11, 12)
}

func TestDecomposedHangulKeepsItsSource(t *testing.T) {
	tokenizer := fromPieces(t, "\u1103 ##\u1161\u11bc ##\u1102\u116d / htn", Lower)
	wantSpans(t, tokenizer, "당뇨/HTN", 0, 1, 0, 1, 1, 2, 2, 3, 3, 6)
}

func TestComposedAndDecomposedAccentsGiveTheSameIDs(t *testing.T) {
	tokenizer := fromPieces(t, "meniere erdos", Lower)
	wantPieces(t, tokenizer, "Ménière Erdős", "meniere erdos")
	wantPieces(t, tokenizer, "Me\u0301nie\u0300re Erdo\u030bs", "meniere erdos")
}

func TestFullWidthCharactersAreNotExpanded(t *testing.T) {
	tokenizer := fromPieces(t, "ⅱ 型 ， ５ ##㎎ 5 ##mg 二 甲 双 胍", Lower)
	wantPieces(t, tokenizer, "Ⅱ型，５㎎二甲双胍", "ⅱ 型 ， ５ ##㎎ 二 甲 双 胍")
	wantSpans(t, tokenizer, "Ⅱ型，５㎎二甲双胍", 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9)
}

func TestInvisibleCharactersCountInOffsets(t *testing.T) {
	wantSpans(t, fromPieces(t, "血 糖 偏 高", Lower), "血\u200b糖\u3000偏高", 0, 1, 2, 3, 4, 5, 5, 6)
}

func TestVocabularyWithoutCapitalsIsLowerCased(t *testing.T) {
	const text, lowered, kept = "查CT及HbA1c", "查 ct 及 hba1c", "查 [UNK] 及 [UNK]"
	dir := folder(t, map[string]string{
		vocabularyFile: specialLines + "<S>\n<T>\n查\n及\nct\nhba1c\n",
		configFile:     `{"do_lower_case": false}`,
	})
	wantNote(t, load(t, dir, Auto), "says to keep case, but its vocabulary cannot spell capitals")
	for casing, want := range map[Casing]string{"": lowered, Auto: lowered, Lower: lowered, Keep: kept} {
		tokenizer := load(t, dir, casing)
		wantPieces(t, tokenizer, text, want)
		saved := load(t, save(t, tokenizer), Auto)
		wantPieces(t, saved, text, want)
		wantNote(t, saved, "")
	}
}

func TestWordMembershipIsRecorded(t *testing.T) {
	got := fromPieces(t, "em ##pa ##gliflozin daily", Lower).Append(nil, "empagliflozin daily")
	want := []Token{{5, 0, 2, true}, {6, 2, 4, false}, {7, 4, 13, false}, {8, 14, 19, true}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCasingIsInferredWithoutAConfig(t *testing.T) {
	dir := folder(t, map[string]string{vocabularyFile: specialLines + "ALL\nall\n"})
	cased := load(t, dir, Auto)
	wantPieces(t, cased, "ALL all", "ALL all")
	wantNote(t, cased, "keeping case")
	wantPieces(t, load(t, save(t, cased), Auto), "ALL all", "ALL all")
	wantPieces(t, load(t, save(t, load(t, dir, Lower)), Auto), "ALL all", "all all")

	uncased := fromPieces(t, "all", Auto)
	wantPieces(t, uncased, "ALL all", "all all")
	wantNote(t, uncased, "lower-casing")
}
