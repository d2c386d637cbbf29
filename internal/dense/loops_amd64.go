package dense

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// vectorised returns how many of n elements the assembly takes.
func vectorised(n int) int {
	if !hasVectors {
		return 0
	}
	return n &^ 3
}

//go:noescape
func dotTileVectors(sums *[2][4]float64, a *[2][]float64, b *[4][]float64, n int)

//go:noescape
func sweepVectors(row, u, w, v, p *float64, ui, wi, vi float64, n int) float64
