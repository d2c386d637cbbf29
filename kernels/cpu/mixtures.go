package cpu

import (
	"math"

	"github.com/medley/medley/kernels"
)

// share is the f of [kernels.FitMixtures], with its floor.
func share(x float32, variational bool) float32 {
	if variational {
		x = float32(kernels.ExpDigamma(float64(x)))
	}
	if x > kernels.LeastShare {
		return x
	}
	return kernels.LeastShare
}

func (r *recorder) FitMixtures(op kernels.FitMixtures) {
	const inTask = 8
	mixtures, kept, loops := matrixOf(op.Mixtures), matrixOf(op.Shares), r.topicLoops()
	starts, words, amounts, ratios := ints(op.Starts), ints(op.Words), floats(op.Amounts), floats(op.Ratios)
	table, alpha, width := floats(op.Table), floats(op.Alpha), op.Table.Cols
	fit := func(document int, shares, sums []float32) {
		mixture, from, to := mixtures.row(document), starts[document], starts[document+1]
		clear(mixture)
		clear(shares)
		for k := range alpha {
			shares[k] = 1
		}
		for round := 1; ; round++ {
			clear(sums)
			loops.Weigh(ratios[from:to], amounts[from:to], words[from:to], table, shares)
			loops.Combine(sums, ratios[from:to], words[from:to], table)
			moved := float32(0)
			for k, prior := range alpha {
				value := prior + float32(shares[k]*sums[k])
				sums[k], mixture[k] = math.Float32frombits(math.Float32bits(value-mixture[k])&math.MaxInt32), value
				moved += sums[k]
			}
			if round == op.Rounds || moved < op.Tolerance*float32(len(alpha)) {
				return
			}
			for k := range alpha {
				if sums[k] != 0 || round == 1 { // most topics soon rest at their prior
					shares[k] = share(mixture[k], op.Variational)
				}
			}
		}
	}
	r.pool.reserve(2 * width)
	r.parallel(func() int { return ceilDiv(mixtures.rows, inTask) }, func(w *worker, task int) {
		for document := task * inTask; document < min((task+1)*inTask, mixtures.rows); document++ {
			fit(document, w.scratch[:width], w.scratch[width:][:width])
			if kept.present() {
				copy(kept.row(document), w.scratch)
			}
		}
	})
}

func (r *recorder) UpdateTopics(op kernels.UpdateTopics) {
	const inTask, entriesAtOnce = 16, 1024
	expected, table, loops := matrixOf(op.Expected), matrixOf(op.Table), r.topicLoops()
	starts, entries, documents, ratios, shares := ints(op.Starts), ints(op.Entries), ints(op.Documents), floats(op.Ratios), floats(op.Shares)
	r.pool.reserve(entriesAtOnce + table.cols)
	r.parallel(func() int { return ceilDiv(table.rows, inTask) }, func(w *worker, task int) {
		for word := task * inTask; word < min((task+1)*inTask, table.rows); word++ {
			sums, part := expected.row(word), w.scratch[entriesAtOnce:][:table.cols]
			clear(sums)
			for from := int(starts[word]); from < int(starts[word+1]); from += entriesAtOnce {
				to := min(from+entriesAtOnce, int(starts[word+1]))
				for j, entry := range entries[from:to] {
					w.scratch[j] = ratios[entry]
				}
				clear(part)
				loops.Combine(part, w.scratch, documents[from:to], shares)
				r.simd.Add(sums, sums, part)
			}
			r.simd.Mul(sums, sums, table.row(word))
		}
	})
	totals := make([]float64, op.Topics)
	r.add(func() {
		clear(totals)
		for word := range table.rows {
			for k, x := range expected.row(word)[:len(totals)] {
				totals[k] += float64(x + op.Beta)
			}
		}
		for k, total := range totals {
			totals[k] = float64(share(float32(total), op.Variational))
		}
	})
	r.eachRow(table, func(_ *worker, word int) {
		row := table.row(word)
		for k, x := range expected.row(word)[:len(totals)] {
			row[k] = max(share(x+op.Beta, op.Variational)/float32(totals[k]), kernels.LeastShare)
		}
	})
}
