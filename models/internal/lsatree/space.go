package lsatree

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/gonum"

	"github.com/medley/medley/data/terms"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/nn/linalg"
	"github.com/medley/medley/progress"
)

// MaxRank is the most dimensions of a space.
const MaxRank = kernels.MaxCodeBytes

// A space is fitted to a sample of the records, and to the commonest terms.
const (
	mostRecords = 100_000
	mostTerms   = 1 << 16
)

var blas gonum.Implementation

// Space maps terms to latent dimensions. It does not change when records are added.
type Space struct {
	Width   int       // the rank, padded with zeros to a whole [kernels.CodeUnit]
	Places  []int32   // each term's row of Vectors, or -1; later terms have none
	Vectors []float32 // the right singular vectors, times each term's IDF
}

// Fit takes the truncated SVD of the records' damped weights times IDF, with rows of length one.
// It returns the rank that it found, which is at most the one asked for.
func Fit(ctx context.Context, device *engine.Device, weights *terms.Matrix, v *terms.Vocabulary, rank int, seed uint64) (*Space, int, error) {
	s := &Space{}
	var sample terms.Matrix
	s.Places, sample.Cols = v.Commonest(1, mostTerms)
	idf := make([]float32, 0, sample.Cols)
	for id, place := range s.Places {
		if place >= 0 {
			idf = append(idf, v.IDF(int32(id)))
		}
	}
	count := min(weights.Rows(), mostRecords)
	for i := range count {
		s.appendDamped(&sample, weights, i*weights.Rows()/count)
		places, values := sample.Row(i)
		for k, place := range places {
			values[k] *= idf[place]
		}
		Normalize(values)
	}
	svd, err := linalg.TruncatedSVD(ctx, device, &sample, linalg.SVDOptions{Rank: rank, Seed: seed})
	if err != nil {
		return nil, 0, err
	}
	rank = len(svd.Values)
	s.Width = (rank + kernels.CodeUnit - 1) / kernels.CodeUnit * kernels.CodeUnit
	s.Vectors = make([]float32, sample.Cols*s.Width)
	for place, factor := range idf {
		AddScaled(s.Vectors[place*s.Width:][:rank], svd.Vectors[place*rank:], factor)
	}
	return s, rank, nil
}

func (s *Space) appendDamped(to, from *terms.Matrix, row int) {
	ids, weights := from.Row(row)
	for k, id := range ids {
		if int(id) < len(s.Places) && s.Places[id] >= 0 {
			to.Columns, to.Values = append(to.Columns, s.Places[id]), append(to.Values, Damp(weights[k]))
		}
	}
	to.AppendRow(nil, nil)
}

// Vector returns a term's vector, or nil if it has none.
func (s *Space) Vector(id int32) []float32 {
	if int(id) >= len(s.Places) || s.Places[id] < 0 {
		return nil
	}
	return s.Vectors[int(s.Places[id])*s.Width:][:s.Width]
}

// Embed returns the point of one row of weights. Its length is one, or zero.
func (s *Space) Embed(ids []int32, weights []float32) []float32 {
	point := make([]float32, s.Width)
	for k, id := range ids {
		if vector := s.Vector(id); vector != nil {
			AddScaled(point, vector, Damp(weights[k]))
		}
	}
	Normalize(point)
	return point
}

// EmbedAll is Embed on the device. It hands visit each row's point in turn, before its length is made one.
func (s *Space) EmbedAll(ctx context.Context, device *engine.Device, weights *terms.Matrix, report progress.Reporter, visit func(point []float32)) error {
	const rowsAtOnce = 32 << 10
	vectors, err := linalg.Place(device, kernels.F32, s.Vectors, s.Width)
	if err != nil {
		return err
	}
	defer vectors.Free()
	points := make([]float32, min(weights.Rows(), rowsAtOnce)*s.Width)
	out, err := device.NewArray(kernels.F32, len(points)/s.Width, s.Width)
	if err != nil {
		return err
	}
	defer out.Free()
	for first := 0; first < weights.Rows(); first += rowsAtOnce {
		var part terms.Matrix
		for i := first; i < min(first+rowsAtOnce, weights.Rows()); i++ {
			s.appendDamped(&part, weights, i)
		}
		if points = points[:part.Rows()*s.Width]; len(part.Values) == 0 {
			clear(points)
		} else if err := cmp.Or(context.Cause(ctx), multiply(device, points, out.View(0, part.Rows(), s.Width), &part, vectors.Tensor)); err != nil {
			return err
		}
		for point := range slices.Chunk(points, s.Width) {
			visit(point)
		}
		report.Update(progress.Update{Stage: "embedding", Done: int64(first + part.Rows()), Total: int64(weights.Rows()), Unit: "records"})
	}
	return nil
}

func multiply(device *engine.Device, product []float32, out kernels.Tensor, a *terms.Matrix, x kernels.Tensor) error {
	sparse, err := linalg.PlaceSparse(device, a)
	if err != nil {
		return err
	}
	defer sparse.Free()
	err = device.Once(func(g *engine.Graph) {
		engine.Emit(g, kernels.Recorder.Convert, kernels.Convert{Out: out, X: sparse.Times(g, x)})
	})
	return cmp.Or(err, device.Read(raw.Bytes(product), out))
}

// Dot returns the dot product of a and the start of b.
func Dot(a, b []float32) float32 { return blas.Sdot(len(a), a, 1, b, 1) }

// AddScaled adds the start of x, times a factor, to sum.
func AddScaled(sum, x []float32, factor float32) { blas.Saxpy(len(sum), factor, x, 1, sum, 1) }

// Length returns a vector's length.
func Length(x []float32) float32 { return float32(math.Sqrt(float64(Dot(x, x)))) }

// Normalize scales x to length one, unless it is zero.
func Normalize(x []float32) {
	if length := Length(x); length > 0 {
		blas.Sscal(len(x), 1/length, x, 1)
	}
}
