package assertion

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/brat"
	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/score"
)

// eventAssertions returns the assertion that PHEE's attributes give each event, by its trigger's id.
func eventAssertions(t *testing.T, doc data.Document) map[string]string {
	var lines []string
	if field := doc.Fields[brat.Field]; field != nil {
		if err := json.Unmarshal(field, &lines); err != nil {
			t.Fatal(err)
		}
	}
	attributes, assertions := map[string]string{}, map[string]string{}
	for _, line := range lines {
		switch words := strings.Fields(line); {
		case words[1] == "Negated":
			attributes[words[2]] = Negated
		case words[1] == "Speculated" && attributes[words[2]] == "":
			attributes[words[2]] = Uncertain
		}
	}
	for _, line := range lines {
		words := strings.Fields(line)
		if event, trigger, _ := strings.Cut(words[1], ":"); strings.HasSuffix(event, "_event") {
			if assertions[trigger] = attributes[words[0]]; assertions[trigger] == "" {
				assertions[trigger] = Present
			}
		}
	}
	return assertions
}

// PHEE's annotators marked events as negated or speculated. Its dev and test parts shaped no rule.
func TestAgainstPHEE(t *testing.T) {
	root := os.Getenv("MEDLEY_DATA")
	if root == "" {
		t.Skip("MEDLEY_DATA is not set")
	}
	files, err := input.Expand([]string{filepath.Join(root, "phee", "dev"), filepath.Join(root, "phee", "test")})
	if err != nil {
		t.Fatal(err)
	}
	on, off := score.NewClasses(), score.NewClasses()
	for doc, err := range corpus.Read(files, corpus.Auto) {
		if err != nil {
			t.Fatal(err)
		}
		doc.Entities = slices.DeleteFunc(doc.Entities, func(e data.Entity) bool { return strings.HasSuffix(e.Label, "_cue") })
		Default().Apply(&doc)
		want := eventAssertions(t, doc)
		for _, e := range doc.Entities {
			if e.Assertion == Historical || e.Assertion == Other {
				e.Assertion = Present // PHEE has neither
			}
			if gold, ok := want[e.ID]; ok {
				on.Add(gold, e.Assertion)
				off.Add(gold, Present)
			}
		}
	}
	t.Logf("%d events: accuracy %.3f and macro F1 %.3f with the rules, %.3f and %.3f without\n%+v", on.Rows, on.Accuracy, on.MacroF1, off.Accuracy, off.MacroF1, on.Labels)
	if on.MacroF1 < off.MacroF1+0.1 {
		t.Error("the rules add too little")
	}
}
