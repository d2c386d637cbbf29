package cpu

import (
	"math"

	"github.com/medley/medley/kernels"
)

const (
	clusterSlabs = 64  // the most parts that are summed apart; fixed, so threads do not affect the result
	clusterBand  = 384 // rows whose distances are held at once
)

// ClusterPass keeps each band of rows in cache from its distances to its sums.
func (r *recorder) ClusterPass(op kernels.ClusterPass) {
	x, centres, memberships := matrixOf(op.X), matrixOf(op.Centres), matrixOf(op.Memberships)
	norms, nearest, distances := floats(op.Norms), ints(op.Nearest), floats(op.Distances)
	clusters, width := centres.rows, op.Sums.Len()+centres.rows+1
	slab := clusterBand * ceilDiv(x.rows, clusterBand*clusterSlabs)
	slabs := ceilDiv(x.rows, slab)
	r.partials.reserve(slabs * width)
	r.pool.reserve(clusterBand*clusters + x.cols)
	r.parallel(func() int { return slabs }, func(w *worker, s int) {
		partial, rows := r.partials[s*width:][:width], span{0, x.rows}.piece(s*slab, slab)
		clear(partial)
		sums, masses, objective := denseMatrix(partial, clusters, x.cols), partial[op.Sums.Len():][:clusters], 0.0
		gap := w.scratch[clusterBand*clusters:][:x.cols]
		for first := rows.from; first < rows.end(); first += clusterBand {
			band := x.block(first, 0, rows.piece(first, clusterBand).count, x.cols)
			table := denseMatrix(w.scratch, band.rows, clusters)
			w.multiplyAll(&product{c: table, a: band, b: centres, transposeB: true}, x.cols)
			for i := range band.rows {
				row, d := band.row(i), table.row(i)
				r.simd.Axpy(d, norms, -0.5) // now (|row|^2 - the squared distance) / 2
				best := firstGreatest(d)
				copy(gap, row)
				r.simd.Axpy(gap, centres.row(best), -1)
				least := r.simd.Dot(gap, gap)
				nearest[first+i], distances[first+i] = int32(best), least
				var u []float32
				if memberships.present() {
					u = memberships.row(first + i)
				}
				if op.Fuzziness > 1 {
					objective += fuzzyWeights(d, u, best, least, op.Fuzziness)
					r.simd.Add(masses, masses, d)
					continue
				}
				r.simd.Add(sums.row(best), sums.row(best), row)
				masses[best]++
				objective += float64(least)
				if u != nil {
					clear(u)
					u[best] = 1
				}
			}
			if op.Fuzziness > 1 {
				w.multiplyAll(&product{c: sums, a: table, transposeA: true, b: band, accumulate: true}, band.rows)
			}
		}
		partial[width-1] = float32(objective)
	})
	totals := [][]float32{floats(op.Sums), floats(op.Masses), floats(op.Objective)}
	r.add(func() {
		for s := 1; s < slabs; s++ {
			r.simd.Add(r.partials[:width], r.partials, r.partials[s*width:])
		}
		rest := r.partials
		for _, total := range totals {
			rest = rest[copy(total, rest):]
		}
	})
}

func firstGreatest(values []float32) (best int) {
	top := values[0]
	for j, v := range values {
		if v > top {
			best, top = j, v
		}
	}
	return best
}

// fuzzyWeights turns a row's closeness to each centre into u^m, writes u too if there is room for
// it, and returns the row's term of the objective.
func fuzzyWeights(closeness, u []float32, best int, least, m float32) float64 {
	top, total := closeness[best], float32(0)
	for j, c := range closeness {
		share := float32(1)
		if d := least + 2*(top-c); d > least {
			share = power(least/d, 1/(m-1))
		}
		closeness[j], total = share, total+share
	}
	for j, share := range closeness {
		if closeness[j] = power(share/total, m); u != nil {
			u[j] = share / total
		}
	}
	return float64(least * power(total, 1-m))
}

// power is quick for the exponents of the usual fuzziness, 2. It flushes the smallest results to
// zero, because products slow to a crawl on subnormal numbers.
func power(x, exponent float32) (y float32) {
	switch exponent {
	case 1:
		y = x
	case 2:
		y = x * x
	case -1:
		y = 1 / x
	default:
		y = float32(math.Exp(float64(exponent) * math.Log(float64(x))))
	}
	if y < 1e-20 {
		return 0
	}
	return y
}
