package ner

import (
	"cmp"
	"context"
	"fmt"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/infer"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/nn"
	"github.com/medley/medley/progress"
)

const (
	branchWidth   = 256
	mixedWidth    = 256
	hybridDropout = 0.3
)

// hybridNetwork reads a frozen encoder's word vectors through two branches side by side, a GRU for
// long-range order and a convolution for neighbours, and mixes what they find.
type hybridNetwork struct {
	*encoderNetwork
	recurrent nn.BiGRU
	local     nn.Conv1D
	mix       nn.Linear

	cache *engine.Array // in training: the vector of every word of every example
}

func newHybrid(set *engine.Parameters, frozen *encoderNetwork) *hybridNetwork {
	return &hybridNetwork{
		encoderNetwork: frozen,
		recurrent:      nn.NewBiGRU(set, "recurrent", frozen.Width, branchWidth/2),
		local:          nn.NewConv1D(set, "local", frozen.Width, branchWidth, 3),
		mix:            nn.NewLinear(set, "mix", 2*branchWidth, mixedWidth),
	}
}

func (h *hybridNetwork) bucket(batch []*window, mode engine.Mode) engine.Bucket {
	if mode == engine.Inference {
		return h.encoderNetwork.bucket(batch, mode)
	}
	bucket, _ := nn.BucketFor(len(batch), func(i int) int { return len(batch[i].words) })
	return bucket
}

func (h *hybridNetwork) forward(g *engine.Graph, bucket engine.Bucket, mode engine.Mode) features {
	var f features
	if mode == engine.Inference {
		f = h.encoderNetwork.forward(g, bucket, mode)
	} else {
		f = gatherWords(g, bucket, engine.Tensor{Tensor: h.cache.Tensor}, func(w *window, _ int32, i int) int32 { return int32(w.cached + i) })
	}
	x, sequences := nn.Dropout(g, f.x, hybridDropout), f.rows.Sequences()
	branches := nn.Concat(g, h.recurrent.Forward(g, x, sequences), h.local.Forward(g, x, sequences, kernels.ReLU))
	f.x = nn.Dropout(g, h.mix.Forward(g, nn.Dropout(g, branches, hybridDropout), kernels.GELU), hybridDropout)
	return f
}

// remember runs the encoder over the examples once, and keeps its word vectors on the device.
func (h *hybridNetwork) remember(ctx context.Context, device *engine.Device, examples []*window, report progress.Reporter) (err error) {
	words := 0
	for _, w := range examples {
		w.cached, words = words, words+len(w.words)
	}
	if h.cache, err = device.NewArray(kernels.F32, words, h.Width); err != nil {
		return fmt.Errorf("making room for the vectors of %d words: %w", words, err)
	}
	var failure error
	steps := engine.NewSteps(device, engine.Inference, func(g *engine.Graph, bucket engine.Bucket) ports {
		f := h.encoderNetwork.forward(g, bucket, engine.Inference)
		vectors := g.Output(g.Result("Convert", engine.Shape(f.x.Tensor, h.Width, kernels.F32)))
		engine.Emit(g, kernels.Recorder.Convert, kernels.Convert{Out: vectors.Tensor, X: f.x.Tensor})
		return ports{f.fill, func(run *engine.Run, batch []*window) {
			all := run.Floats(vectors)
			for _, w := range batch {
				place := h.cache.View(w.cached*h.Width, len(w.words), h.Width)
				failure, all = cmp.Or(failure, device.Write(place, raw.Bytes(all[:place.Len()]))), all[place.Len():]
			}
		}}
	})
	defer steps.Free()
	task := &remembering{launcher{h.encoderNetwork, steps, progress.NewMeter(report, progress.Update{Stage: "encoding", Total: int64(len(examples)), Unit: "windows"})}}
	for _, err := range infer.Run(ctx, device.Info(), task, infer.Each(examples)) {
		if err != nil {
			return err
		}
		task.meter.Advance(1, 0)
	}
	return failure
}

// remembering implements [infer.Task] for windows that are already cut.
type remembering struct{ launcher }

func (*remembering) Size(w *window) int { return 4 * len(w.ids) }

func (*remembering) Encode(w *window) []*window { return []*window{w} }

func (*remembering) Decode(*window, []*window) (struct{}, error) { return struct{}{}, nil }
