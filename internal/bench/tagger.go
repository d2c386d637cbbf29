package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/nn"
	"github.com/medley/medley/train"
)

// The sizes in scripts/peers/tagger.py.
const taggerWords, taggerEmbedding, taggerFilters, taggerHidden, taggerTags = 5000, 128, 256, 256, 25

// peerTagger has that script's layers.
type peerTagger struct {
	set   engine.Parameters
	embed nn.Embedding
	conv  nn.Conv1D
	gru   nn.BiGRU
	emit  nn.Linear
	crf   nn.CRF
}

type tagged struct{ ids, tags []int32 }

type taggerPorts struct {
	packed nn.Packed
	ids    engine.Tensor
}

func (m *peerTagger) place(s *timer, random *rand.Rand) error {
	hidden := sized(s, 32, taggerHidden, taggerHidden)
	m.embed = nn.NewEmbedding(&m.set, "embed", taggerWords, taggerEmbedding)
	m.conv = nn.NewConv1D(&m.set, "conv", taggerEmbedding, taggerFilters, 3)
	m.gru, m.emit = nn.NewBiGRU(&m.set, "gru", taggerFilters, hidden), nn.NewLinear(&m.set, "emit", 2*hidden, taggerTags)
	m.crf.Moves = m.set.Add("moves", taggerTags+1, taggerTags+1, false)
	if err := m.set.Place(s.device); err != nil {
		return err
	}
	return m.set.Import(m.set.Values, func(p *engine.Parameter, values []float32) error {
		for i := range values {
			values[i] = float32(random.NormFloat64() / math.Sqrt(float64(p.Cols)))
		}
		return nil
	})
}

func (m *peerTagger) emissions(g *engine.Graph, bucket engine.Bucket) (engine.Tensor, taggerPorts) {
	p := taggerPorts{packed: nn.NewPacked(g, bucket)}
	p.ids = p.packed.PerToken(g, kernels.I32)
	x := m.conv.Forward(g, m.embed.Forward(g, p.ids), p.packed.Sequences(), kernels.ReLU)
	return m.emit.Logits(g, m.gru.Forward(g, nn.Dropout(g, x, 0.5), p.packed.Sequences())), p
}

func (m *peerTagger) Parameters() *engine.Parameters { return &m.set }
func (m *peerTagger) Tokens(sentence tagged) int     { return len(sentence.ids) }

func (m *peerTagger) Bucket(batch []tagged) engine.Bucket {
	bucket, _ := nn.BucketFor(len(batch), func(i int) int { return len(batch[i].ids) })
	return bucket
}

func (m *peerTagger) Losses(g *engine.Graph, bucket engine.Bucket) ([]engine.Tensor, train.Fill[tagged]) {
	emissions, p := m.emissions(g, bucket)
	gold, scale := p.packed.PerToken(g, kernels.I32), g.Input(engine.Scalar(kernels.F32))
	return []engine.Tensor{m.crf.Loss(g, emissions, gold, p.packed.Sequences(), scale)}, func(run *engine.Run, batch []tagged, _ train.Step[tagged]) {
		run.Floats(scale)[0] = 1 / float32(len(batch))
		ids, tags := run.Ints(p.ids), run.Ints(gold)
		p.packed.Fill(run, len(batch), func(i, row int) int {
			copy(tags[row:], batch[i].tags)
			return copy(ids[row:], batch[i].ids)
		})
	}
}

func taggedSentences(random *rand.Rand, count int) (list []tagged, tokens int) {
	for range count {
		var sentence tagged
		for range sentenceLength(random) {
			sentence.ids, sentence.tags = append(sentence.ids, random.Int32N(taggerWords)), append(sentence.tags, random.Int32N(taggerTags))
		}
		list, tokens = append(list, sentence), tokens+len(sentence.ids)
	}
	return list, tokens
}

func timeTagger(ctx context.Context, s *timer) error {
	model, random := &peerTagger{}, rand.New(rand.NewPCG(0, 0))
	defer model.set.Free()
	if err := model.place(s, random); err != nil {
		return err
	}
	if err := model.timeTraining(ctx, s, random); err != nil {
		return err
	}
	return model.timeInference(ctx, s, random)
}

func (m *peerTagger) timeTraining(ctx context.Context, s *timer, random *rand.Rand) error {
	adam := train.DefaultAdam()
	adam.Decay, adam.MaxNorm = 0, 5
	stepper, err := train.NewStepper(m, adam, 0, func(train.Outcome) {})
	if err != nil {
		return err
	}
	defer stepper.Free()
	size, index := sized(s, 2, 64, 64), 0
	list, tokens := taggedSentences(random, size*sized(s, 1, 10, 10))
	return s.measure(ctx, fmt.Sprint("cnn-gru-crf train batch ", size), float64(tokens), "tokens/s", func() (err error) {
		for batch := range slices.Chunk(list, size) {
			err, index = cmp.Or(err, stepper.Step(index, 1e-3, batch)), index+1
		}
		return cmp.Or(err, stepper.Drain())
	})
}

// timeInference sorts the sentences as the peer does, but also moves ids and tags to and from the host.
func (m *peerTagger) timeInference(ctx context.Context, s *timer, random *rand.Rand) error {
	steps := engine.NewSteps(s.device, engine.Inference, func(g *engine.Graph, bucket engine.Bucket) taggerPorts {
		emissions, p := m.emissions(g, bucket)
		tags, _ := m.crf.Decode(g, emissions, p.packed.Sequences(), false)
		g.Output(tags)
		return p
	})
	defer steps.Free()
	decode := func(batch []tagged) error {
		step, p, err := steps.For(m.Bucket(batch))
		if err != nil {
			return err
		}
		run, err := step.Launch(func(run *engine.Run) {
			ids := run.Ints(p.ids)
			p.packed.Fill(run, len(batch), func(i, row int) int { return copy(ids[row:], batch[i].ids) })
		})
		if err != nil {
			return err
		}
		defer run.Release()
		return run.Wait()
	}
	size := sized(s, 2, 64, 4096)
	list, tokens := taggedSentences(random, size*sized(s, 1, 10, 10))
	slices.SortFunc(list, func(a, b tagged) int { return len(a.ids) - len(b.ids) })
	return s.measure(ctx, fmt.Sprint("cnn-gru-crf infer batch ", size), float64(tokens), "tokens/s", func() error {
		var calls errgroup.Group
		calls.SetLimit(s.device.Info().Queue)
		for batch := range slices.Chunk(list, size) {
			calls.Go(func() error { return decode(batch) })
		}
		return calls.Wait()
	})
}

// sentenceLength draws one of the peers' lengths: log-normal, with a mean of 35 and at most 128.
func sentenceLength(random *rand.Rand) int {
	return min(max(int(math.Round(math.Exp(3.43+0.5*random.NormFloat64()))), 4), 128)
}
