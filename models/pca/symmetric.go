package pca

import (
	"context"
	"math"
	"slices"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/dense"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/nn/linalg"
)

// symmetric is the matrix sums - offsets' offsets. Its sums of products lie on a device, which adds
// them up in float32 and never sends them to the host, or else on the host.
type symmetric struct {
	side, terms       int // terms counts the rows in each sum
	diagonal, offsets []float64

	lower  []float64 // on the host
	device *engine.Device
	sums   *engine.Array // on the device: all the parts below
}

// The parts of the device's array, in order, are the products, these rows, and a reduction's work.
const (
	totalsRow      = 0
	centreRow      = 2
	offsetsRow     = 3
	factorsRow     = 4
	tridiagonalRow = 5
	workRow        = 7
)

func (s *symmetric) rows(first, count int) kernels.Tensor {
	return s.sums.View((s.side+first)*s.side, count, s.side)
}

func (s *symmetric) products() kernels.Tensor { return s.sums.View(0, s.side, s.side) }
func (s *symmetric) work() kernels.Tensor     { return s.rows(workRow, kernels.ReductionWork(s.side).Rows) }

// centre is what the device takes from each row: zero, unless it is written.
func (s *symmetric) centre() kernels.Tensor {
	centre := s.rows(centreRow, 1)
	centre.DType = kernels.F32
	return centre
}

func (s *symmetric) allocate(device *engine.Device, side int) (err error) {
	if s.device, s.side = device, side; device == nil {
		s.lower = make([]float64, side*side)
		return nil
	}
	s.sums, err = device.NewArray(kernels.F64, side+workRow+kernels.ReductionWork(side).Rows, side)
	return err
}

func (s *symmetric) emitScatter(g *engine.Graph, x kernels.Tensor) {
	engine.Emit(g, kernels.Recorder.Scatter, kernels.Scatter{Products: s.products(), Totals: s.rows(totalsRow, 2), X: x, Centre: s.centre()})
}

// readDiagonal ends the summing, and returns the columns' totals. It takes perRow times their
// products off the matrix, which centres rows that were not centred before.
func (s *symmetric) readDiagonal(perRow float64) (totals []float64, err error) {
	const smallest = 1e-28 // below it, some squares may have underflowed in float32
	n, both := s.side, make([]float64, 2*s.side)
	totals, s.diagonal, s.offsets = both[:n], both[n:], make([]float64, n)
	if s.device == nil {
		for i := range n {
			s.diagonal[i] = s.lower[i*n+i]
		}
		return nil, nil
	}
	if err := s.device.Read(raw.Bytes(both), s.rows(totalsRow, 2)); err != nil {
		return nil, err
	}
	if slices.Max(s.diagonal) == 0 || slices.ContainsFunc(s.diagonal, func(x float64) bool { return !finite(x) || x > 0 && x < smallest }) {
		return nil, errTooCoarse
	}
	for i, total := range totals {
		s.offsets[i] = total * math.Sqrt(perRow)
		s.diagonal[i] -= s.offsets[i] * s.offsets[i]
	}
	return totals, nil
}

// reduce is [linalg.Reduce] of the matrix with its rows and columns multiplied by factors.
func (s *symmetric) reduce(ctx context.Context, factors []float64) (t linalg.Tridiagonal, reflect func(vectors []float64) error, err error) {
	if s.device == nil {
		dense.Standardise(s.lower, s.lower, s.offsets, factors)
		t, onHost, err := linalg.Reduce(ctx, s.lower, s.side)
		return t, func(vectors []float64) error { onHost(vectors); return nil }, err
	}
	if err := s.device.Write(s.rows(offsetsRow, 2), raw.Bytes(slices.Concat(s.offsets, factors))); err != nil {
		return t, nil, err
	}
	err = s.device.Once(func(g *engine.Graph) {
		engine.Emit(g, kernels.Recorder.StartReduction, kernels.StartReduction{
			Work: s.work(), Products: s.products(), Offsets: s.rows(offsetsRow, 1), Factors: s.rows(factorsRow, 1),
		})
	})
	if err == nil {
		err = s.reduceRows(ctx)
	}
	if err != nil {
		return t, nil, err
	}
	both := make([]float64, 2*s.side)
	err = s.device.Read(raw.Bytes(both), s.rows(tridiagonalRow, 2))
	return linalg.Tridiagonal{Diagonal: both[:s.side], Beside: both[s.side:]}, s.reflect, err
}

// reduceRows replays a short step, which is quick to record and lets the context end the work.
func (s *symmetric) reduceRows(ctx context.Context) error {
	const rowsAtOnce = 32
	var from engine.Tensor
	step, err := s.device.Record(engine.Inference, func(g *engine.Graph) {
		from = g.Input(engine.Scalar(kernels.I32))
		engine.Emit(g, kernels.Recorder.Reduce, kernels.Reduce{Tridiagonal: s.rows(tridiagonalRow, 2), Work: s.work(), From: from.Tensor, Steps: rowsAtOnce})
	})
	if err != nil {
		return err
	}
	defer step.Free()
	var last overlap
	defer last.release()
	for row := s.side - 1; row >= 0 && err == nil; row -= rowsAtOnce {
		err = last.launch(ctx, step, func(run *engine.Run) { run.Ints(from)[0] = int32(row) })
	}
	return err
}

// reflect lends the vectors the place of the products, which are used up.
func (s *symmetric) reflect(vectors []float64) error {
	place := s.sums.View(0, len(vectors)/s.side, s.side)
	if err := s.device.Write(place, raw.Bytes(vectors)); err != nil {
		return err
	}
	if err := s.device.Once(func(g *engine.Graph) {
		engine.Emit(g, kernels.Recorder.Reflect, kernels.Reflect{Vectors: place, Work: s.work()})
	}); err != nil {
		return err
	}
	return s.device.Read(raw.Bytes(vectors), place)
}

// overlap keeps one launch running while the host prepares the next. A fault shows in a later read.
type overlap struct{ run *engine.Run }

func (o *overlap) launch(ctx context.Context, step *engine.Step, fill func(*engine.Run)) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	run, err := step.Launch(fill)
	o.release()
	o.run = run
	return err
}

func (o *overlap) release() {
	if o.run != nil {
		o.run.Release()
		o.run = nil
	}
}
