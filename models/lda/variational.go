package lda

import (
	"cmp"
	"context"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/medley/medley/data/terms"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
)

// A document's mixture is fitted afresh in each sweep, which finds better topics than going on from
// the last one does. It has settled when less than this many tokens move in a round.
const (
	roundsInSweep = 30
	settledTokens = 0.2
)

// maximiser fits by expectation maximisation: variational LDA, or PLSA.
type maximiser struct {
	fit
	step            *engine.Step
	table, expected kernels.Tensor
	alpha           []float32
}

func newMaximiser(f fit) (m *maximiser, err error) {
	m = &maximiser{fit: f, alpha: slices.Repeat([]float32{float32(f.Alpha)}, f.Topics)}
	documents, width := f.documents, kernels.TopicWidth(f.Topics)
	amounts := slices.Clone(documents.Values)
	weigh(amounts, documents.Columns, f.Weights)
	m.table, m.expected = m.floats(firstTable(documents.Cols, f.Topics, f.Seed), width), m.zeros(kernels.F32, documents.Cols, width)
	e := kernels.FitMixtures{
		Mixtures: m.zeros(kernels.F32, documents.Rows(), width), Shares: m.zeros(kernels.F32, documents.Rows(), width), Ratios: m.zeros(kernels.F32, len(amounts), 1),
		Starts: m.ints(documents.Starts, 1), Words: m.ints(documents.Columns, 1), Amounts: m.floats(amounts, 1), Table: m.table, Alpha: m.floats(m.alpha, f.Topics),
		Rounds: roundsInSweep, Tolerance: settledTokens / float32(f.Topics), Variational: f.Method == Variational,
	}
	byWord, entries := byWords(documents)
	update := kernels.UpdateTopics{
		Expected: m.expected, Table: m.table, Starts: m.ints(byWord.Starts, 1), Entries: m.ints(entries, 1), Documents: m.ints(byWord.Columns, 1),
		Ratios: e.Ratios, Shares: e.Shares, Topics: f.Topics, Beta: float32(f.Beta), Variational: e.Variational,
	}
	if m.err != nil {
		return m, m.err
	}
	m.step, err = m.device.Record(engine.Inference, func(g *engine.Graph) {
		engine.Emit(g, kernels.Recorder.FitMixtures, e)
		engine.Emit(g, kernels.Recorder.UpdateTopics, update)
	})
	return m, err
}

// weigh multiplies amounts by the weights of their words, if there are any.
func weigh(amounts []float32, words []int32, weights []float32) {
	if weights != nil {
		for i, word := range words {
			amounts[i] *= weights[word]
		}
	}
}

// byWords transposes a matrix, and says where each element came from.
func byWords(m *terms.Matrix) (transposed *terms.Matrix, entries []int32) {
	numbered := *m
	numbered.Values = make([]float32, len(m.Values))
	for i := range numbered.Values {
		raw.As[int32](raw.Bytes(numbered.Values))[i] = int32(i)
	}
	transposed = numbered.Transpose()
	return transposed, raw.As[int32](raw.Bytes(transposed.Values))
}

// firstTable is nearly flat, so that the documents and not the draw decide where topics form.
func firstTable(words, topics int, seed uint64) []float32 {
	random, width := rand.New(rand.NewPCG(seed, 0)), kernels.TopicWidth(topics)
	table := make([]float32, words*width)
	for word := range words {
		for k := range topics {
			table[word*width+k] = float32(768+random.IntN(512)) / float32(1024*words)
		}
	}
	return table
}

// Step implements [train.Job].
func (m *maximiser) Step(ctx context.Context) (done bool, err error) {
	if err = context.Cause(ctx); err == nil {
		err = launch(m.step, nothing, nothing)
	}
	return err == nil && m.advance(1), err
}

func (m *maximiser) result() (alpha, counts []float32, err error) {
	counts = make([]float32, m.expected.Len())
	err = m.device.Read(raw.Bytes(counts), m.expected)
	for word := range m.expected.Rows {
		copy(counts[word*m.Topics:], counts[word*m.expected.Cols:][:m.Topics])
	}
	return m.alpha, counts[:m.expected.Rows*m.Topics], err
}

func (m *maximiser) free() {
	if m.step != nil {
		m.step.Free()
	}
	m.arrays.free()
}

// Save implements [train.Job].
func (m *maximiser) Save(w io.Writer) error {
	table := make([]float32, m.table.Len())
	if err := m.device.Read(raw.Bytes(table), m.table); err != nil {
		return err
	}
	return m.saveState(w, table)
}

// Restore implements [train.Job].
func (m *maximiser) Restore(path string) error {
	table := make([]float32, m.table.Len())
	return cmp.Or(m.restoreState(path, table), m.device.Write(m.table, raw.Bytes(table)))
}
