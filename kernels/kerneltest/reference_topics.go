package kerneltest

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/medley/medley/kernels"
)

func (r reference) SampleTopics(op kernels.SampleTopics) {
	topics, alpha, beta := op.Counts.Cols, r.row(op.Alpha, 0), float64(op.Beta)
	chosen, before, totals := r.liveValues(op.Topics), slices.Clone(r.liveValues(op.Counts)), make([]float64, topics)
	for cell, n := range before {
		totals[cell%topics] += n + beta
	}
	weight := func(i int) float64 {
		if op.Weights.Present() {
			return r.row(op.Weights, i)[0]
		}
		return 1
	}
	for d := range op.Starts.Rows - 1 {
		start, end, own := r.integer(op.Starts, d), r.integer(op.Starts, d+1), make([]float64, topics)
		for i := start; i < end; i++ {
			own[int(chosen[i])] += weight(i)
		}
		for k, n := range own {
			if op.Histogram.Present() && n > 0 {
				r.row(op.Histogram, k)[min(int(math.Round(n/float64(op.Unit))), op.Histogram.Cols-1)]++
			}
		}
		key := kernels.RowKey([2]uint32{uint32(r.integer(op.Key, 0)), uint32(r.integer(op.Key, 1))}, op.Site, uint32(d))
		for i := start; i < end; i++ {
			word, from, c := r.integer(op.Words, i), int(chosen[i]), weight(i)
			own[from] -= c
			p := tabulate(topics, func(k int) float64 {
				if k == from {
					return (own[k] + alpha[k]) * (before[word*topics+k] - c + beta) / (totals[k] - c)
				}
				return (own[k] + alpha[k]) * (before[word*topics+k] + beta) / totals[k]
			})
			target := float64(kernels.Draw(key, uint32(i-start))>>7) / (1 << 24) * floats.Sum(p)
			to := slices.IndexFunc(floats.CumSum(p, p), func(sum float64) bool { return sum > target })
			own[to] += c
			chosen[i] = float64(to)
			r.row(op.Counts, word)[from] -= c
			r.row(op.Counts, word)[to] += c
		}
	}
}

func topicShare(x float64, variational bool) float64 {
	if variational {
		x = math.Exp(mathext.Digamma(x))
	}
	return max(x, kernels.LeastShare)
}

func (r reference) FitMixtures(op kernels.FitMixtures) {
	alpha, ratios := r.row(op.Alpha, 0), r.liveValues(op.Ratios)
	for d := range op.Mixtures.Rows {
		e, mixture := slices.Repeat([]float64{1}, len(alpha)), r.row(op.Mixtures, d)
		clear(mixture)
		for range op.Rounds {
			next := slices.Clone(alpha)
			for i := r.integer(op.Starts, d); i < r.integer(op.Starts, d+1); i++ {
				row := r.row(op.Table, r.integer(op.Words, i))
				ratios[i] = r.row(op.Amounts, i)[0] / dot(e, row)
				floats.Add(next, tabulate(len(e), func(k int) float64 { return e[k] * ratios[i] * row[k] }))
			}
			moved := floats.Distance(next, mixture[:len(next)], 1) / float64(len(next))
			copy(mixture, next)
			clear(r.row(op.Shares, d))
			copy(r.row(op.Shares, d), e)
			if moved < float64(op.Tolerance) {
				break
			}
			e = tabulate(len(e), func(k int) float64 { return topicShare(next[k], op.Variational) })
		}
	}
}

func (r reference) UpdateTopics(op kernels.UpdateTopics) {
	beta, totals := float64(op.Beta), make([]float64, op.Topics)
	for word := range op.Table.Rows {
		expected := r.row(op.Expected, word)
		clear(expected)
		for j := r.integer(op.Starts, word); j < r.integer(op.Starts, word+1); j++ {
			floats.AddScaled(expected, r.row(op.Ratios, r.integer(op.Entries, j))[0], r.row(op.Shares, r.integer(op.Documents, j)))
		}
		floats.Mul(expected, r.row(op.Table, word))
		for k := range totals {
			totals[k] += expected[k] + beta
		}
	}
	for word := range op.Table.Rows {
		for k, total := range totals {
			r.row(op.Table, word)[k] = max(topicShare(r.row(op.Expected, word)[k]+beta, op.Variational)/topicShare(total, op.Variational), kernels.LeastShare)
		}
	}
}
