package bert

import (
	"errors"
	"math"
	"path/filepath"
	"testing"

	"github.com/medley/medley/data/manifest"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/engine/enginetest"
	"github.com/medley/medley/kernels"
)

func TestMaskedHeadMatchesTransformers(t *testing.T) {
	var want struct {
		IDs    []int32
		Row    int
		Logits map[string][]float32
	}
	check := func(t *testing.T, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(t, manifest.ReadJSON("testdata/expected.json", &want))
	enginetest.Each(t, func(t *testing.T, device *engine.Device) {
		tolerance := map[kernels.DType]float64{kernels.F32: 1e-5, kernels.BF16: 0.06}[device.Info().Compute]
		for family, logits := range want.Logits {
			checkpoint, err := Open(filepath.Join("testdata", family), "")
			check(t, err)
			var set engine.Parameters
			encoder := NewEncoder(&set, checkpoint.Config)
			head := NewMaskedHead(&set, encoder)
			check(t, errors.Join(checkpoint.Load(&set, device, 0, nil), checkpoint.Close()))
			t.Cleanup(set.Free)

			var in Input
			var out engine.Tensor
			step, err := device.Record(engine.Inference, func(g *engine.Graph) {
				in = NewInput(g, engine.BucketFor(len(want.IDs), 1, len(want.IDs)))
				out = g.Output(head.Logits(g, encoder.Forward(g, in)))
			})
			check(t, err)
			run, err := step.Launch(func(run *engine.Run) { in.Fill(run, 1, func(int, int) []int32 { return want.IDs }) })
			check(t, err)
			t.Cleanup(run.Release)
			check(t, run.Wait())
			for id, got := range run.Floats(out)[want.Row*len(logits):][:len(logits)] {
				if !(math.Abs(float64(got-logits[id])) <= tolerance) {
					t.Fatalf("%s: logit %d is %g, want %g", family, id, got, logits[id])
				}
			}
		}
	})
}
