package score

import (
	"math"
	"slices"
	"testing"
)

// The figures are those of sacrebleu, without smoothing, and of rouge-score.
func TestTexts(t *testing.T) {
	var s Texts
	s.Add("1. No acute cardiopulmonary disease. 2. Mild, stable cardiomegaly.", "No acute cardiopulmonary disease.")
	s.Add("The the lungs are clear today.", "The lungs, the lungs are clear.")
	if math.Abs(s.BLEU4-0.4794850247975926) > 1e-12 || math.Abs(s.RougeL-0.7857142857142857) > 1e-12 {
		t.Errorf("got %+v", s)
	}
	if got := Words("CT未见 1.5cm"); !slices.Equal(got, []string{"ct", "未", "见", "1", ".", "5", "cm"}) {
		t.Errorf("got %q", got)
	}
}
