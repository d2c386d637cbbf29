package wordpiece

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const specialLines = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n"

// folder writes files, by name, into a new folder.
func folder(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, contents := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(contents), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func load(t testing.TB, dir string, casing Casing) *Tokenizer {
	t.Helper()
	tokenizer, err := Load(dir, casing)
	if err != nil {
		t.Fatal(err)
	}
	return tokenizer
}

func save(t testing.TB, tokenizer *Tokenizer) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "model")
	if err := tokenizer.Save(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// fromPieces makes a tokenizer of the special tokens and a list of pieces with spaces between them.
func fromPieces(t testing.TB, pieces string, casing Casing) *Tokenizer {
	t.Helper()
	tokenizer, err := New(strings.Fields(specialLines+pieces), casing)
	if err != nil {
		t.Fatal(err)
	}
	return tokenizer
}

func wantPieces(t *testing.T, tokenizer *Tokenizer, text, want string) {
	t.Helper()
	var pieces []string
	for _, token := range tokenizer.Append(nil, text) {
		pieces = append(pieces, tokenizer.vocabulary[token.ID])
	}
	if got := strings.Join(pieces, " "); got != want {
		t.Errorf("%q gives %q, want %q", text, got, want)
	}
}

func wantIDs(t *testing.T, tokenizer *Tokenizer, text string, want ...int32) {
	t.Helper()
	var got []int32
	for _, token := range tokenizer.Append(nil, text) {
		got = append(got, token.ID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%q gives ids %v, want %v", text, got, want)
	}
}

// wantSpans takes the start and the end of each token in turn.
func wantSpans(t *testing.T, tokenizer *Tokenizer, text string, want ...int32) {
	t.Helper()
	var got []int32
	for _, token := range tokenizer.Append(nil, text) {
		got = append(got, token.Start, token.End)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%q gives spans %v, want %v", text, got, want)
	}
}

// wantNote checks for one note with the given words, or for none if they are empty.
func wantNote(t *testing.T, tokenizer *Tokenizer, words string) {
	t.Helper()
	notes := tokenizer.Notes()
	if len(notes) != min(len(words), 1) || !strings.Contains(strings.Join(notes, ""), words) {
		t.Errorf("notes are %q, want %q", notes, words)
	}
}
