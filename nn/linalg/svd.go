package linalg

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/medley/medley/data/terms"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
)

// SVDOptions describe a truncated SVD. Rank is needed.
type SVDOptions struct {
	Rank       int
	Tolerance  float64 // stop when no singular value grows by more than this share; 1e-3 if zero, and never if -1
	Iterations int     // the most passes over the matrix and its transpose; 30 if zero
	Seed       uint64
}

// SVD is a matrix's largest singular values and their right vectors. The left ones are the matrix
// times those, over the values.
type SVD struct {
	// Values are fewer than were asked for if the rest are under a thousandth of the first.
	Values     []float64
	Vectors    []float32 // [matrix's columns x len(Values)]
	Iterations int
}

// negligible is the share of the largest eigenvalue below which float32 products tell nothing.
const negligible = 1e-6

// TruncatedSVD iterates on a random subspace, somewhat wider than the rank. Each pass multiplies it
// by A'A - shift on the device, with the shift at half the subspace's least eigenvalue, which about
// halves the passes that a term matrix's flat spectrum needs. The host sees only small Gram matrices.
func TruncatedSVD(ctx context.Context, device *engine.Device, a *terms.Matrix, o SVDOptions) (*SVD, error) {
	if o.Rank < 1 || !slices.ContainsFunc(a.Values, func(x float32) bool { return x != 0 }) {
		return nil, errors.New("an SVD needs a rank of at least 1, and a matrix that is not zero")
	}
	s := &subspace{device: device, width: (min(o.Rank+max(o.Rank/2, 16), a.Rows(), a.Cols) + 15) &^ 15}
	defer s.free()
	if err := s.place(a, o.Seed); err != nil {
		return nil, err
	}
	var last []float64
	for pass := 1; ; pass++ {
		values, vectors, err := s.ritz(ctx)
		if err != nil {
			return nil, err
		}
		wanted := values[:min(o.Rank, len(values))]
		settled := len(last) == len(wanted)
		for j := 0; settled && j < len(last); j++ {
			settled = math.Sqrt(wanted[j]/last[j])-1 <= cmp.Or(o.Tolerance, 1e-3)
		}
		if last = wanted; settled || pass >= cmp.Or(o.Iterations, 30) {
			return s.result(wanted, vectors, pass)
		}
		shift := 0.0
		if len(values) == s.width && len(values) > len(wanted) {
			shift = values[s.width-1] / 2
		}
		if err := s.turn(values, vectors, shift); err != nil {
			return nil, err
		}
	}
}

// subspace holds a basis V, which is only roughly orthonormal, and its image A'A V.
type subspace struct {
	device              *engine.Device
	width               int
	a, transposed       *Sparse
	basis, image        *engine.Array
	measure, move       *engine.Step
	overlaps, quotients engine.Tensor // V'V and V'A'AV
	ofBasis, ofImage    engine.Tensor // the next basis is V ofBasis' + A'AV ofImage'
}

func (s *subspace) place(a *terms.Matrix, seed uint64) (err error) {
	random, start := rand.New(rand.NewPCG(seed, 0)), make([]float32, a.Cols*s.width)
	for i := range start {
		start[i] = random.Float32() - 0.5
	}
	if s.a, err = PlaceSparse(s.device, a); err == nil {
		s.transposed, err = PlaceSparse(s.device, a.Transpose())
	}
	if err == nil {
		s.basis, err = Place(s.device, kernels.F32, start, s.width)
	}
	if err == nil {
		s.image, err = s.device.NewArray(kernels.F32, a.Cols, s.width)
	}
	if err == nil {
		s.measure, err = s.device.Record(engine.Inference, s.recordMeasure)
	}
	if err == nil {
		s.move, err = s.device.Record(engine.Inference, s.recordMove)
	}
	return err
}

func (s *subspace) square() kernels.Tensor {
	return kernels.Tensor{DType: kernels.F32, Rows: s.width, Cols: s.width}
}

func (s *subspace) recordMeasure(g *engine.Graph) {
	engine.Emit(g, kernels.Recorder.Convert, kernels.Convert{Out: s.image.Tensor, X: s.transposed.Times(g, s.a.Times(g, s.basis.Tensor))})
	against := func(x *engine.Array) engine.Tensor {
		out := g.Temporary(s.square())
		engine.Emit(g, kernels.Recorder.MatMul, kernels.MatMul{Out: out, A: s.basis.Tensor, TransposeA: true, B: x.Tensor})
		return g.Output(engine.Tensor{Tensor: out})
	}
	s.overlaps, s.quotients = against(s.basis), against(s.image)
}

func (s *subspace) recordMove(g *engine.Graph) {
	s.ofBasis, s.ofImage = g.Input(s.square()), g.Input(s.square())
	next := g.Temporary(s.basis.Tensor)
	engine.Emit(g, kernels.Recorder.MatMul, kernels.MatMul{Out: next, A: s.basis.Tensor, B: s.ofBasis.Tensor, TransposeB: true})
	engine.Emit(g, kernels.Recorder.MatMul, kernels.MatMul{Out: next, A: s.image.Tensor, B: s.ofImage.Tensor, TransposeB: true, Accumulate: true})
	engine.Emit(g, kernels.Recorder.Convert, kernels.Convert{Out: s.basis.Tensor, X: next})
}

// ritz makes a pass, and returns the best estimates of A'A's eigenvalues within the subspace, with
// a row for each that mixes its eigenvector from the basis.
func (s *subspace) ritz(ctx context.Context) (values, vectors []float64, err error) {
	run, err := s.measure.Launch(func(*engine.Run) {})
	if err != nil {
		return nil, nil, err
	}
	defer run.Release()
	if err := run.Wait(); err != nil {
		return nil, nil, err
	}
	n := s.width
	overlaps, quotients, scales := widen(run.Floats(s.overlaps)), widen(run.Floats(s.quotients)), make([]float64, n)
	for j := range scales {
		if length := math.Sqrt(overlaps[j*n+j]); length > 0 {
			scales[j] = 1 / length
		}
	}
	for i := range overlaps {
		overlaps[i] *= scales[i/n] * scales[i%n]
	}
	spreads, whitening, err := significant(ctx, overlaps, n)
	if err != nil {
		return nil, nil, err
	}
	for i := range whitening {
		whitening[i] *= scales[i%n] / math.Sqrt(spreads[i/n])
	}
	if values, vectors, err = significant(ctx, Dots(Dots(whitening, quotients, n), whitening, n), len(spreads)); err != nil {
		return nil, nil, err
	}
	return values, Dots(vectors, Transpose(whitening, n), len(spreads)), nil
}

func widen(x []float32) []float64 {
	wide := make([]float64, len(x))
	for i, v := range x {
		wide[i] = float64(v)
	}
	return wide
}

// significant returns the eigenvalues that stand out from rounding, and their vectors.
func significant(ctx context.Context, a []float64, n int) (values, vectors []float64, err error) {
	e, err := SymmetricEigen(ctx, a, n)
	if err != nil {
		return nil, nil, err
	}
	count := floats.Count(func(value float64) bool { return value > negligible*e.Values[0] }, e.Values)
	if count == 0 {
		return nil, nil, errors.New("the matrix is too small for float32")
	}
	return e.Values[:count], e.Vectors(count), nil
}

// turn replaces the basis by (A'A - shift) v / (value - shift) for each estimated eigenvector v.
func (s *subspace) turn(values, vectors []float64, shift float64) error {
	return s.mix(func(ofBasis, ofImage []float32) {
		for i, x := range vectors {
			x /= values[i/s.width] - shift
			ofBasis[i], ofImage[i] = float32(-shift*x), float32(x)
		}
	})
}

func (s *subspace) mix(fill func(ofBasis, ofImage []float32)) error {
	run, err := s.move.Launch(func(run *engine.Run) { fill(run.Floats(s.ofBasis), run.Floats(s.ofImage)) })
	if err != nil {
		return err
	}
	defer run.Release()
	return run.Wait()
}

func (s *subspace) result(squares, vectors []float64, passes int) (*SVD, error) {
	rank, all := len(squares), make([]float32, s.basis.Len())
	err := s.mix(func(ofBasis, _ []float32) {
		for i, x := range vectors {
			ofBasis[i] = float32(x)
		}
	})
	if err = cmp.Or(err, s.device.Read(raw.Bytes(all), s.basis.Tensor)); err != nil {
		return nil, err
	}
	r := &SVD{Vectors: make([]float32, 0, s.basis.Rows*rank), Iterations: passes}
	for row := range slices.Chunk(all, s.width) {
		r.Vectors = append(r.Vectors, row[:rank]...)
	}
	for _, square := range squares {
		r.Values = append(r.Values, math.Sqrt(square))
	}
	return r, nil
}

func (s *subspace) free() {
	for _, step := range []*engine.Step{s.measure, s.move} {
		if step != nil {
			step.Free()
		}
	}
	s.a.Free()
	s.transposed.Free()
	s.basis.Free()
	s.image.Free()
}
