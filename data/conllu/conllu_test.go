package conllu

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/input"
)

func row(id, form, head string) string {
	return id + "\t" + form + "\t_\t_\t_\t_\t" + head + "\tdep\t_\t_\n"
}

var sample = "# text = É won't\n" + row("1", "É", "2") + row("2-3", "won't", "_") + row("2", "will", "0") + row("3", "not", "2") + row("3.1", "go", "_") + "\n" +
	row("1", "Go", "0") + row("2", ".", "1") + "\n" + row("1", "No", "0")

func attach(parses string) (string, error) {
	docs := []data.Document{{Text: "É won't  Go.\n", Source: data.Position{File: "d", Line: 1}}, {}, {Text: " No", Source: data.Position{File: "d", Line: 3}}}
	if err := Attach(docs, input.Lines(bufio.NewReader(strings.NewReader(parses)), "p")); err != nil {
		return "", err
	}
	var shown string
	for _, doc := range docs {
		words, err := Parse(doc)
		if err != nil {
			return "unreadable", nil //nolint:nilerr // the callers test for it
		}
		shown += fmt.Sprint(words)
	}
	return shown, nil
}

func TestSentencesFindTheirPlacesInTheDocuments(t *testing.T) {
	for _, parses := range []string{sample, strings.ReplaceAll(sample, "\n", "\r\n") + "\n\n"} {
		if got, err := attach(parses); got != "[[0 1 1] [2 7 -1] [2 7 1] [9 11 -1] [11 12 3]][][[1 3 -1]]" {
			t.Errorf("got %s, %v", got, err)
		}
	}
}

func TestParsesOfOtherTextsAreRefused(t *testing.T) {
	for parses, want := range map[string]string{
		strings.Replace(sample, "Go", "Stay", 1):            "p:8: the word is not what stands at 9 in the text of d:1",
		strings.TrimSuffix(sample, row("1", "No", "0")):     "the parses end before the text of d:3",
		sample + "\n" + row("1", "More", "0"):               "p:13: the parses go on past the last document",
		strings.Replace(sample, "1\tNo", "3\tNo", 1):        "p:11: the words of a sentence must be numbered from 1",
		strings.Replace(sample, "\t2\tdep", "\t99\tdep", 1): "has a head that is not in its sentence",
		strings.ReplaceAll(sample, "\t", " "):               "p:2: expected CoNLL-U's columns",
	} {
		if _, err := attach(parses); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzAttach(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, parses string) {
		if got, _ := attach(parses); got == "unreadable" {
			t.Error("it attached a parse that cannot be read back")
		}
	})
}
