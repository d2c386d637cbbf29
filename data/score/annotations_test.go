package score

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestAnnotationsOnACaseWorkedByHand(t *testing.T) {
	s := NewAnnotations([]string{"a", "b"})
	s.Add([]string{"a", "b"}, []string{"a"}, map[string]float32{"a": 0.8, "b": 0.3})
	s.Add([]string{"a"}, nil, map[string]float32{"a": 0.35, "b": 0.3})
	s.Add(nil, []string{"a"}, map[string]float32{"a": 0.4, "b": 0.1})
	s.Add(nil, nil, map[string]float32{"a": 0.1, "b": 0.2})
	s.Finish()
	got, want := []float64{s.Accuracy, s.F1, s.MacroF1, s.AUC}, []float64{0.25, 0.4, 0.25, (0.75 + 2.5/3) / 2}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-12)); diff != "" || s.Classes != nil {
		t.Error(diff, s.Classes)
	}
}
