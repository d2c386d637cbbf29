package kerneltest

import "testing"

func TestReferenceGradientsMatchFiniteDifferences(t *testing.T) {
	total := 0
	for _, c := range Cases() {
		checked, err := c.VerifyGradients()
		if err != nil {
			t.Errorf("%s: %v", c.Name, err)
		}
		total += checked
	}
	if total == 0 {
		t.Error("no case has a gradient")
	}
}
