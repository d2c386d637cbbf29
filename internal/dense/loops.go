package dense

//go:generate go run -C ../../kernels/cpu/internal/simd/generate ./dense -out ../../../../../internal/dense/routines_amd64.s -stubs ../../../../../internal/dense/routines_amd64.go -pkg dense

// The two inner loops. Each has a twin in assembly for as many elements as fill whole vectors.

// DotTile sets sums[m][n] to the dot product of a[m] and b[n].
func DotTile(sums *[2][4]float64, a *[2][]float64, b *[4][]float64) {
	done := vectorised(len(a[0]))
	if *sums = [2][4]float64{}; done > 0 {
		dotTileVectors(sums, a, b, done)
	}
	if done == len(a[0]) {
		return
	}
	b0, b1, b2, b3 := b[0][done:], b[1][done:], b[2][done:], b[3][done:]
	for m := range a {
		s0, s1, s2, s3 := sums[m][0], sums[m][1], sums[m][2], sums[m][3]
		for k, x := range a[m][done:] {
			s0, s1, s2, s3 = s0+x*b0[k], s1+x*b1[k], s2+x*b2[k], s3+x*b3[k]
		}
		sums[m] = [4]float64{s0, s1, s2, s3}
	}
}

// sweepRow does a row's share of two steps of a reduction, for the elements left of diagonal i:
//
//	row -= u[i] w + w[i] u
//	p   += v[i] row
//
// It returns the dot product of the new row and v.
func sweepRow(row, u, w, v, p []float64, i int) (dot float64) {
	ui, wi, vi, done := u[i], w[i], v[i], vectorised(i)
	if done > 0 {
		dot = sweepVectors(&row[0], &u[0], &w[0], &v[0], &p[0], ui, wi, vi, done)
	}
	for j := done; j < i; j++ {
		x := row[j] - ui*w[j] - wi*u[j]
		row[j] = x
		p[j] += vi * x
		dot += x * v[j]
	}
	return dot
}
