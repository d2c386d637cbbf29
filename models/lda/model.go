package lda

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/medley/medley/data/terms"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/infer"
	"github.com/medley/medley/kernels"
)

// Model is fitted topics on a device, the largest first. It is safe for concurrent use, and its
// fields must not be changed.
type Model struct {
	Settings
	Priors  []float32 // each topic's alpha
	Counts  []float32 // [words x topics]: the weight of each word's training tokens in each topic
	Weights []float32 // of each word's tokens; nil if all are one

	totals []float64
	arrays arrays
	steps  *engine.Steps[engine.Bucket, mixturePorts]
}

// Words returns the size of the vocabulary.
func (m *Model) Words() int { return len(m.Counts) / m.Topics }

// Close releases the model's device memory.
func (m *Model) Close() {
	if m.steps != nil {
		m.steps.Free()
	}
	m.arrays.free()
}

func (m *Model) sumTopics() {
	m.totals = make([]float64, m.Topics)
	for row := range slices.Chunk(m.Counts, m.Topics) {
		for k, n := range row {
			m.totals[k] += float64(n)
		}
	}
}

func (m *Model) sortTopics() {
	m.sumTopics()
	order, before := ranked(m.totals), make([]float32, m.Topics)
	for _, values := range [][]float32{m.Priors, m.Counts} {
		for row := range slices.Chunk(values, m.Topics) {
			copy(before, row)
			for k, from := range order {
				row[k] = before[from]
			}
		}
	}
}

// ranked returns the indices of values, the greatest first.
func ranked[Value cmp.Ordered](values []Value) []int {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(values[b], values[a]), cmp.Compare(a, b)) })
	return order
}

// Size returns the share of the training tokens that a topic has.
func (m *Model) Size(topic int) float64 {
	all := 0.0
	for _, total := range m.totals {
		all += total
	}
	return m.totals[topic] / all
}

// smoothing is Beta, or for PLSA just enough that no word is impossible.
func (m *Model) smoothing() float64 { return max(m.Beta, 1e-6) }

// Probability returns P(word | topic). With weights, it is the word's share of the topic's weight.
func (m *Model) Probability(word int32, topic int) float64 {
	return (float64(m.Counts[int(word)*m.Topics+topic]) + m.smoothing()) / (m.totals[topic] + float64(m.Words())*m.smoothing())
}

// TopWords returns a topic's likeliest words, at most count of them, and none that it never had.
func (m *Model) TopWords(topic, count int) (words []int32) {
	const leastCount = 1e-3
	of := func(word int32) float32 { return m.Counts[int(word)*m.Topics+topic] }
	for word := range int32(m.Words()) {
		at := len(words)
		for at > 0 && of(words[at-1]) < of(word) {
			at--
		}
		if at < count && of(word) >= leastCount {
			words = slices.Insert(words, at, word)[:min(len(words)+1, count)]
		}
	}
	return words
}

// A new document's mixture has settled when less than this many tokens move in a round.
const (
	roundsForNew  = 100
	settledForNew = 0.02
)

type mixturePorts struct{ starts, words, amounts, mixtures engine.Tensor }

// place readies the model for new documents. After a failure it holds no memory.
func (m *Model) place(device *engine.Device) error {
	m.sumTopics()
	width, beta := kernels.TopicWidth(m.Topics), m.smoothing()
	share := func(x float64) float64 { return x }
	if m.Method == Variational {
		share = kernels.ExpDigamma
	}
	table, scales := make([]float32, m.Words()*width), make([]float64, m.Topics)
	for k, total := range m.totals {
		scales[k] = 1 / max(share(total+float64(m.Words())*beta), kernels.LeastShare)
	}
	for word := range m.Words() {
		for k, n := range m.Counts[word*m.Topics:][:m.Topics] {
			table[word*width+k] = max(float32(share(float64(n)+beta)*scales[k]), kernels.LeastShare)
		}
	}
	m.arrays.device = device
	op := kernels.FitMixtures{
		Table: m.arrays.floats(table, width), Alpha: m.arrays.floats(m.Priors, m.Topics),
		Rounds: roundsForNew, Tolerance: settledForNew / float32(m.Topics), Variational: m.Method == Variational,
	}
	if m.arrays.err != nil {
		m.Close()
		return m.arrays.err
	}
	m.steps = engine.NewSteps(device, engine.Inference, func(g *engine.Graph, b engine.Bucket) (p mixturePorts) {
		column := func(dtype kernels.DType, rows int) engine.Tensor {
			return g.Input(kernels.Tensor{DType: dtype, Rows: rows, Cols: 1})
		}
		p.starts, p.words, p.amounts = column(kernels.I32, b.Sequences+1), column(kernels.I32, b.Tokens), column(kernels.F32, b.Tokens)
		op := op
		op.Starts, op.Words, op.Amounts, op.Ratios = p.starts.Tensor, p.words.Tensor, p.amounts.Tensor, g.Temporary(p.amounts.Tensor)
		op.Mixtures = g.Temporary(kernels.Tensor{DType: kernels.F32, Rows: b.Sequences, Cols: width})
		engine.Emit(g, kernels.Recorder.FitMixtures, op)
		p.mixtures = g.Output(engine.Tensor{Tensor: op.Mixtures})
		return p
	})
	return nil
}

// Bag is a document as its words' counts, with its mixture once that is known.
type Bag struct {
	Words  []int32
	Counts []float32
	// Mixture is each topic's share. A bag without words gets the prior's.
	Mixture []float32
}

// BagOf counts ids, which it sorts.
func BagOf(ids []int32) *Bag {
	var counts terms.Matrix
	counts.AppendCounts(ids)
	return &Bag{Words: counts.Columns, Counts: counts.Values}
}

// Reader says how records become bags of words, and what becomes of their mixtures. Its functions
// are called from many goroutines.
type Reader[In, Out any] struct {
	Size   func(record In) int // roughly its bytes
	Encode func(record In) *Bag
	Decode func(record In, bag *Bag) (Out, error)
}

// Run finds the mixtures of a stream of records, in order. Each depends on its own record alone.
func (r Reader[In, Out]) Run(ctx context.Context, m *Model, records iter.Seq2[In, error]) iter.Seq2[Out, error] {
	info := m.arrays.device.Info()
	info.BatchTokens *= 8 // an entry is far less work than a network's token
	return infer.Run(ctx, info, mixing[In, Out]{m, r}, records)
}

// Infer returns the mixture of each row of counts.
func (m *Model) Infer(ctx context.Context, counts *terms.Matrix) (mixtures [][]float32, err error) {
	if counts.Cols > m.Words() {
		return nil, fmt.Errorf("the documents have %d words, and the model has %d", counts.Cols, m.Words())
	}
	bags := make([]*Bag, counts.Rows())
	for i := range bags {
		bags[i] = &Bag{}
		bags[i].Words, bags[i].Counts = counts.Row(i)
	}
	reader := Reader[*Bag, []float32]{
		Size:   func(b *Bag) int { return len(b.Words) },
		Encode: func(b *Bag) *Bag { return b },
		Decode: func(b, _ *Bag) ([]float32, error) { return b.Mixture, nil },
	}
	for mixture, err := range reader.Run(ctx, m, infer.Each(bags)) {
		if err != nil {
			return nil, err
		}
		mixtures = append(mixtures, mixture)
	}
	return mixtures, nil
}

// mixing implements [infer.Task].
type mixing[In, Out any] struct {
	model  *Model
	reader Reader[In, Out]
}

func (t mixing[In, Out]) Size(record In) int      { return t.reader.Size(record) + t.model.Topics/8 }
func (t mixing[In, Out]) Encode(record In) []*Bag { return []*Bag{t.reader.Encode(record)} }
func (t mixing[In, Out]) Tokens(bag *Bag) int     { return len(bag.Words) + 8 }

func (t mixing[In, Out]) Decode(record In, bags []*Bag) (Out, error) {
	return t.reader.Decode(record, bags[0])
}

func (t mixing[In, Out]) Launch(batch []*Bag) (run *engine.Run, collect func(), err error) {
	m, entries := t.model, 0
	for _, bag := range batch {
		entries += len(bag.Words)
	}
	step, ports, err := m.steps.For(engine.BucketFor(entries, len(batch), 0))
	if err != nil {
		return nil, nil, err
	}
	run, err = step.Launch(func(run *engine.Run) {
		starts, words, amounts, at := run.Ints(ports.starts), run.Ints(ports.words), run.Floats(ports.amounts), 0
		for i := range starts {
			if starts[i] = int32(at); i < len(batch) {
				copy(amounts[at:], batch[i].Counts)
				at += copy(words[at:], batch[i].Words)
			}
		}
		weigh(amounts, words[:at], m.Weights)
	})
	return run, func() {
		for i, bag := range batch {
			bag.Mixture = normalised(run.Floats(ports.mixtures)[i*ports.mixtures.Cols:][:m.Topics])
		}
	}, err
}

// normalised returns shares that sum to one: equal ones, if the weights are all zero.
func normalised(weights []float32) []float32 {
	total, shares := 0.0, make([]float32, len(weights))
	for _, w := range weights {
		total += float64(w)
	}
	for k, w := range weights {
		if shares[k] = 1 / float32(len(weights)); total > 0 {
			shares[k] = float32(float64(w) / total)
		}
	}
	return shares
}

// FirstWords returns a new model that has only the words below count. It serves documents in which
// the others, such as labels, cannot be seen.
func (m *Model) FirstWords(count int) (*Model, error) {
	first := &Model{Settings: m.Settings, Priors: m.Priors, Counts: m.Counts[:count*m.Topics]}
	if m.Weights != nil {
		first.Weights = m.Weights[:count]
	}
	return first, first.place(m.arrays.device)
}
