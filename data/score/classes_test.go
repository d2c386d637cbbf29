package score_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/medley/medley/data/score"
)

func TestClassesEqualScikitLearn(t *testing.T) {
	type figures struct {
		Gold, Predicted, Classes []string
		Accuracy                 float64
		MacroF1                  float64 `json:"macro_f1"`
		Precision                []float64
		Confusion                [][]int
	}
	var want figures
	content, _ := os.ReadFile("testdata/classes.json")
	if err := json.Unmarshal(content, &want); err != nil {
		t.Fatal(err)
	}
	scores, got := score.NewClasses(), figures{Gold: want.Gold, Predicted: want.Predicted}
	for i, gold := range want.Gold {
		scores.Add(gold, want.Predicted[i])
	}
	content, _ = json.Marshal(scores)
	if err := json.Unmarshal(content, &got); err != nil {
		t.Fatal(err)
	}
	for _, name := range scores.Names {
		got.Precision = append(got.Precision, scores.Labels[name].Precision)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-12)); diff != "" || scores.F1 != scores.MacroF1 {
		t.Errorf("f1 %v\n%s", scores.F1, diff)
	}
}

func TestClassesTable(t *testing.T) {
	scores := score.NewClasses()
	scores.Add("b", "a")
	scores.Add("a", "a")
	var table strings.Builder
	const want = `label       precision  recall  F1      gold  predicted
a           0.5000     1.0000  0.6667  1     2
b           0.0000     0.0000  0.0000  1     0
(macro)                        0.3333
(accuracy)                     0.5000

gold \ predicted  a  b
a                 1  0
b                 1  0
`
	if err := scores.WriteTable(&table); err != nil || table.String() != want {
		t.Errorf("%v\n%s", err, &table)
	}
}
