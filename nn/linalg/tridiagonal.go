package linalg

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// tridiagonal is a symmetric matrix with a norm of about one or more. beside[i] joins i and i + 1.
type tridiagonal struct{ diagonal, beside []float64 }

// vectors finds the eigenvectors of falling eigenvalues by inverse iteration. Those of values that
// lie apart come out orthogonal; the others are made so.
func (t tridiagonal) vectors(values []float64) []float64 {
	const rounds, nearby, epsilon = 3, 1e-5, 0x1p-52
	n := len(t.diagonal)
	norm := max(floats.Norm(t.diagonal, math.Inf(1))+2*floats.Norm(t.beside, math.Inf(1)), 1)
	vectors, factors := make([]float64, len(values)*n), make([]pivotRow, n)
	random := rand.New(rand.NewPCG(1, 1))
	firstNear, shift := 0, math.Inf(1)
	for k, value := range values {
		for values[firstNear]-value > nearby*norm {
			firstNear++
		}
		// A shift that hits one of several equal values would magnify that one's vector alone.
		shift = min(value, shift-epsilon*norm)
		t.factor(factors, shift, epsilon*norm)
		x := vectors[k*n:][:n]
		for i := range x {
			x[i] = random.Float64() - 0.5
		}
		for round := range rounds + 1 {
			if round < rounds { // the last one only removes what rounding left of the neighbours
				solve(factors, x)
			}
			for near := firstNear; near < k; near++ {
				other := vectors[near*n:][:n]
				floats.AddScaled(x, -floats.Dot(x, other), other)
			}
			floats.Scale(1/math.Sqrt(floats.Dot(x, x)), x)
		}
	}
	return vectors
}

// pivotRow is a row of an LU factorisation with partial pivoting.
type pivotRow struct {
	inverse, next, afterNext float64 // U's row, with the reciprocal of its diagonal element
	multiplier               float64
	swapped                  bool // with the row below
}

// factor decomposes t - shift I, and keeps its pivots from being smaller than tiny.
func (t tridiagonal) factor(rows []pivotRow, shift, tiny float64) {
	invert := func(pivot float64) float64 { return 1 / math.Copysign(max(math.Abs(pivot), tiny), pivot) }
	pivot, next := t.diagonal[0]-shift, t.beside[0]
	for i := range len(rows) - 1 {
		below, diagonal, beyond := t.beside[i], t.diagonal[i+1]-shift, t.beside[i+1]
		if math.Abs(below) > max(math.Abs(pivot), tiny) {
			multiplier := pivot / below
			rows[i] = pivotRow{1 / below, diagonal, beyond, multiplier, true}
			pivot, next = next-multiplier*diagonal, -multiplier*beyond
		} else {
			inverse := invert(pivot)
			rows[i] = pivotRow{inverse: inverse, next: next, multiplier: below * inverse}
			pivot, next = diagonal-below*inverse*next, beyond
		}
	}
	rows[len(rows)-1] = pivotRow{inverse: invert(pivot)}
}

func solve(rows []pivotRow, x []float64) {
	for i := range len(x) - 1 {
		if rows[i].swapped {
			x[i], x[i+1] = x[i+1], x[i]
		}
		x[i+1] -= rows[i].multiplier * x[i]
	}
	var next, afterNext float64
	for i := len(x) - 1; i >= 0; i-- {
		x[i] = (x[i] - rows[i].afterNext*afterNext - rows[i].next*next) * rows[i].inverse
		next, afterNext = x[i], next
	}
}
