package termweight

import "testing"

func TestWeights(t *testing.T) {
	for _, c := range []struct {
		counts      []int
		first, peak float64
	}{
		{[]int{1, 6, 1}, 0.125, 0.75},
		{[]int{5, 5}, 0.5, 0.5},
		{[]int{0, 3}, 0, 1},
		{[]int{0, 0}, 0, 0},
	} {
		if first, peak := Factor(c.counts, 0), Peak(c.counts); first != c.first || peak != c.peak {
			t.Errorf("%v: the factor is %v and the peak %v, want %v and %v", c.counts, first, peak, c.first, c.peak)
		}
	}
	if got := Peak([]float64{}); got != 0 {
		t.Errorf("no classes give %v", got)
	}
}
