package kerneltest

import (
	"math"
	"slices"

	"github.com/medley/medley/kernels"
)

func meanPower(x []float64, exponent float64) (mean float64) {
	for _, v := range x {
		mean += math.Pow(v, exponent) / float64(len(x))
	}
	return mean
}

func (r reference) Summarize(op kernels.Summarize) {
	n := op.X.Cols
	for i := range op.X.Rows {
		x := r.row(op.X, i)
		mean := meanPower(x, 1)
		c := tabulate(n, func(t int) float64 { return x[t] - mean })
		v := meanPower(c, 2) + kernels.PowerFloor
		copy(r.row(op.Centred, i), c)
		copy(r.row(op.Statistics, i), []float64{
			mean, math.Log(v), meanPower(c, 3) / math.Pow(v, 1.5), math.Log1p(meanPower(c, 4) / (v * v)), slices.Min(c), slices.Max(c),
		})
		for j := range op.Bands.Cols {
			next := tabulate(n, func(t int) float64 { return (c[max(t-1<<j, 0)] + 2*c[t] + c[min(t+1<<j, n-1)]) / 4 })
			r.row(op.Bands, i)[j] = math.Log(meanPower(tabulate(n, func(t int) float64 { return c[t] - next[t] }), 2) + kernels.PowerFloor)
			c = next
		}
	}
}

func (r reference) FilterShares(op kernels.FilterShares) {
	for i := range op.Out.Len() {
		x, g, f := r.row(op.X, i/op.Out.Cols), i%op.Out.Cols/kernels.GroupFilters, i%kernels.GroupFilters
		group, positive := r.row(op.Groups, g), 0.0
		for t := int(group[kernels.GroupFrom]); t < int(group[kernels.GroupTo]); t++ {
			response := r.row(op.Bias, g)[f]
			for c, channel := range group[kernels.GroupChannels:] {
				for k := range kernels.FilterTaps {
					if at := t + (k-kernels.FilterTaps/2)*int(group[kernels.GroupDilation]); at >= 0 && at < op.Length {
						response += r.row(op.Taps, (g*op.Width()+c)*kernels.FilterTaps+k)[f] * x[int(channel)*op.Length+at]
					}
				}
			}
			if response > 0 {
				positive++
			}
		}
		r.liveValues(op.Out)[i] = positive / (group[kernels.GroupTo] - group[kernels.GroupFrom])
	}
}

func (r reference) ClusterPass(op kernels.ClusterPass) {
	masses, objective, m := r.liveValues(op.Masses), r.liveValues(op.Objective), float64(op.Fuzziness)
	clear(masses)
	clear(objective)
	clear(r.liveValues(op.Sums))
	for i := range op.X.Rows {
		x := r.row(op.X, i)
		d := tabulate(op.Centres.Rows, func(j int) float64 {
			gap := tabulate(len(x), func(c int) float64 { return x[c] - r.row(op.Centres, j)[c] })
			return dot(gap, gap)
		})
		best := slices.Index(d, slices.Min(d))
		r.row(op.Nearest, i)[0], r.row(op.Distances, i)[0] = float64(best), d[best]
		u := make([]float64, len(d))
		if u[best] = 1; m > 1 {
			u = tabulate(len(d), func(j int) float64 { return math.Pow(d[j]+1e-30, -1/(m-1)) })
		}
		total := meanPower(u, 1) * float64(len(u))
		for j := range u {
			u[j] /= total
			weight := math.Pow(u[j], m)
			masses[j] += weight
			objective[0] += weight * d[j]
			for c, v := range x {
				r.row(op.Sums, j)[c] += weight * v
			}
		}
		copy(r.row(op.Memberships, i), u)
	}
}
