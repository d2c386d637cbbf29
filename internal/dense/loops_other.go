//go:build !amd64

package dense

func vectorised(int) int { return 0 }

func dotTileVectors(*[2][4]float64, *[2][]float64, *[4][]float64, int) { panic("dense: no assembly") }

func sweepVectors(_, _, _, _, _ *float64, _, _, _ float64, _ int) float64 {
	panic("dense: no assembly")
}

func dotBytesVectors(_, _ *float32, _, _ *int8, _ int) { panic("dense: no assembly") }
