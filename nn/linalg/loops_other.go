//go:build !amd64

package linalg

func vectorised(int) int { return 0 }

func dotTileVectors(*[2][4]float64, *[2][]float64, *[4][]float64, int) { panic("linalg: no assembly") }

func sweepVectors(_, _, _, _, _ *float64, _, _, _ float64, _ int) float64 {
	panic("linalg: no assembly")
}
