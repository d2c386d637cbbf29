package score

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestRetrieval(t *testing.T) {
	var got Retrieval
	got.Add("q", []string{"x", "a", "a", "y", "b"}, map[string]float64{"a": 1, "b": 2, "c": 1})
	got.Add("r", nil, map[string]float64{"a": 1})
	gain := (1/math.Log2(3) + 2/math.Log2(5)) / (2 + 1/math.Log2(3) + 0.5)
	want := Retrieval{1.0 / 6, gain / 2, 0.1, 1.0 / 3, 0.25, 2, map[string]float64{"q": 1.0 / 3, "r": 0}}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-12, 0)); diff != "" {
		t.Error(diff)
	}
}
