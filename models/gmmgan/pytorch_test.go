package gmmgan

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/medley/medley/data/manifest"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/engine/enginetest"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
)

// The constants are those of scripts/fixtures/gan.py.
func TestStepsEqualPyTorchs(t *testing.T) {
	const steps, rate, beta1, beta2 = 3, 0.01, 0.5, 0.9
	var want map[string][]float32
	if err := manifest.ReadJSON("testdata/pytorch.json", &want); err != nil {
		t.Fatal(err)
	}
	enginetest.Each(t, func(t *testing.T, device *engine.Device) {
		c := &contest{Model: &Model{device: device}}
		defer c.free()
		floats := func(rows, cols int, values []float32) kernels.Tensor {
			return c.array(kernels.F32, rows, cols, raw.Bytes(values)).Tensor
		}
		ints := func(rows int, values ...int32) kernels.Tensor {
			return c.array(kernels.I32, rows, len(values)/rows, raw.Bytes(values)).Tensor
		}
		schedule := make([]float32, steps*kernels.GANStepFloats)
		for i := range steps {
			step := float32(rate / (1 - math.Pow(beta1, float64(i+1))))
			correction := float32(1 / math.Sqrt(1-math.Pow(beta2, float64(i+1))))
			kernels.GANStep{CriticRate: step, GeneratorRate: step, Correction: correction, Averaging: 1, Penalty: 0.7}.Put(schedule[i*kernels.GANStepFloats:])
		}
		shape := kernels.GANShape{Features: 4, Classes: 2, Components: 3, Latent: 4, Hidden: 8}
		op := kernels.TrainGAN{
			Shape: shape, Batch: 6, Generator: c.player(want["generator"]), Critic: c.player(want["critic"]),
			Average: floats(1, len(want["generator"]), nil), Losses: floats(steps, 2, nil), Work: floats(1, int(shape.Layout(6).Work), nil),
			Schedule: floats(steps, kernels.GANStepFloats, schedule), Rows: floats(5, 4, want["rows"]), Spreads: floats(5, 4, want["spreads"]),
			Key: ints(1, 7, 0), Starts: ints(3, 0, 2, 5), Lottery: ints(3, 0, 1, 1),
			GANSettings: kernels.GANSettings{Beta1: beta1, Beta2: beta2, Epsilon: 1e-4, Pull: 2, PriorGain: 1},
		}
		if err := device.Once(func(g *engine.Graph) { engine.Emit(g, kernels.Recorder.TrainGAN, op) }); err != nil {
			t.Fatal(err)
		}
		for name, tensor := range map[string]kernels.Tensor{"losses": op.Losses, "generator_after": op.Average, "critic_after": op.Critic.Weights} {
			got := make([]float32, tensor.Len())
			if err := device.Read(raw.Bytes(got), tensor); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want[name], got, cmpopts.EquateApprox(0, 1e-5)); diff != "" {
				t.Errorf("%s:\n%s", name, diff)
			}
		}
	})
}
