package score

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// semeval scores lines of an id and an answer, as the official scorer takes them.
func semeval(key, proposed string) *Relations {
	facts := func(text string) (found []Fact) {
		for line := range strings.Lines(text) {
			if label, ends, directed := strings.Cut(strings.TrimSpace(line), "("); directed {
				found = append(found, Fact{strings.Fields(label)[1], strings.Fields(label)[0], ends})
			}
		}
		return found
	}
	s := NewRelations()
	s.Add(facts(key), facts(proposed), 2)
	return s
}

func TestDirectionCountsAndOnlyGoldLabelsAreAveraged(t *testing.T) {
	s := semeval("1 A(1,2)\n2 A(2,1)\n3 B(1,2)\n4 Other\n5 Other", "1 A(1,2)\n2 A(1,2)\n3 Other\n4 C(1,2)\n5 Other")
	if s.F1 != 0.25 || s.MicroF1 != 1.0/3 || s.Precision != 0.25 {
		t.Errorf("got %+v", s)
	}
	twice := []Fact{{"B", "x", "y"}, {"B", "x", "y"}}
	if s.Add(twice, twice, 3); s.Average != "micro" || s.F1 != 0.5 {
		t.Errorf("with a choice of pairs: %+v", s)
	}
}

func TestMacroF1IsThatOfSemEvalsScorer(t *testing.T) {
	if os.Getenv("MEDLEY_DATA") == "" {
		t.Skip("MEDLEY_DATA is not set")
	}
	for _, example := range "1235" {
		read := func(name string) string {
			text, err := os.ReadFile(filepath.Join(os.Getenv("MEDLEY_DATA"), "semeval2010-task8/scorer-examples", name+string(example)+".txt"))
			if err != nil {
				t.Fatal(err)
			}
			return string(text)
		}
		ours := fmt.Sprintf("macro-averaged F1 = %.2f%% >>>", 100*semeval(read("answer_key"), read("proposed_answer")).F1)
		if !strings.Contains(read("result_scores"), ours) {
			t.Errorf("example %c: the scorer does not say %s", example, ours)
		}
	}
}
