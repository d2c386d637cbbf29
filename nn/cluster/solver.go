package cluster

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
)

// A pass takes the rows in chunks, which bounds both its table of distances and the length of its
// float32 sums.
const (
	chunkCells = 32 << 20
	chunkRows  = 256 << 10
)

// solver holds the rows on the device, less their mean: distances come from products, which would
// lose a small spread beside a large mean.
type solver struct {
	Options
	device     *engine.Device
	x          []float32
	rows, cols int
	mean       []float64

	centred, nearest, distances, memberships *engine.Array
	step                                     *engine.Step
	centres, norms                           engine.Tensor
	chunks                                   [][3]engine.Tensor // sums, masses and objective
}

func (s *solver) place() (err error) {
	s.mean = make([]float64, s.cols)
	for row := range slices.Chunk(s.x, s.cols) {
		for j, v := range row {
			s.mean[j] += float64(v)
		}
	}
	for j, sum := range s.mean {
		if s.mean[j] /= float64(s.rows); math.IsNaN(sum) || math.IsInf(sum, 0) {
			return fmt.Errorf("cannot cluster: column %d has a missing or infinite value", j+1)
		}
	}
	array := func(dtype kernels.DType, cols int) (a *engine.Array) {
		if err == nil {
			a, err = s.device.NewArray(dtype, s.rows, cols)
		}
		return a
	}
	s.centred, s.nearest, s.distances = array(kernels.F32, s.cols), array(kernels.I32, 1), array(kernels.F32, 1)
	if s.Memberships {
		s.memberships = array(kernels.F32, s.Clusters)
	}
	piece := make([]float32, min(s.rows, max(1<<20/s.cols, 1))*s.cols)
	for at := 0; at < len(s.x) && err == nil; at += len(piece) {
		piece = piece[:min(len(piece), len(s.x)-at)]
		s.centre(piece, s.x[at:])
		err = s.device.Write(s.centred.View(at, 1, len(piece)), raw.Bytes(piece))
	}
	if err == nil {
		s.step, err = s.device.Record(engine.Inference, s.record)
	}
	return err
}

func (s *solver) centre(dst, rows []float32) {
	for at := 0; at < len(dst); at += s.cols {
		for j, mean := range s.mean {
			dst[at+j] = float32(float64(rows[at+j]) - mean)
		}
	}
}

func (s *solver) record(g *engine.Graph) {
	floats := func(rows, cols int) kernels.Tensor { return kernels.Tensor{DType: kernels.F32, Rows: rows, Cols: cols} }
	output := func(rows, cols int) engine.Tensor {
		return g.Output(engine.Tensor{Tensor: g.Temporary(floats(rows, cols))})
	}
	s.centres, s.norms = g.Input(floats(s.Clusters, s.cols)), g.Input(floats(1, s.Clusters))
	size := min(max(chunkCells/s.Clusters&^63, 64), chunkRows)
	for first := 0; first < s.rows; first += size {
		rows := min(size, s.rows-first)
		part := func(a *engine.Array) kernels.Tensor {
			if a == nil {
				return kernels.Tensor{}
			}
			return a.View(first*a.Cols, rows, a.Cols)
		}
		out := [3]engine.Tensor{output(s.Clusters, s.cols), output(1, s.Clusters), output(1, 1)}
		s.chunks = append(s.chunks, out)
		engine.Emit(g, kernels.Recorder.ClusterPass, kernels.ClusterPass{
			Sums: out[0].Tensor, Masses: out[1].Tensor, Objective: out[2].Tensor,
			Nearest: part(s.nearest), Distances: part(s.distances), Memberships: part(s.memberships),
			X: part(s.centred), Centres: s.centres.Tensor, Norms: s.norms.Tensor,
			Scratch: g.Temporary(floats(rows, s.Clusters)), Fuzziness: float32(s.Fuzziness),
		})
	}
}

type totals struct {
	sums, masses []float64
	objective    float64
}

func (s *solver) pass(centres []float32) (t totals, err error) {
	run, err := s.step.Launch(func(run *engine.Run) {
		centred, norms := run.Floats(s.centres), run.Floats(s.norms)
		s.centre(centred, centres)
		origin := make([]float32, s.cols)
		for j := range norms {
			norms[j] = float32(squaredDistance(centred[j*s.cols:][:s.cols], origin))
		}
	})
	if err != nil {
		return t, err
	}
	defer run.Release()
	if err := run.Wait(); err != nil {
		return t, err
	}
	sums := [3][]float64{make([]float64, len(centres)), make([]float64, s.Clusters), {0}}
	for _, chunk := range s.chunks {
		for k, tensor := range chunk {
			for i, v := range run.Floats(tensor) {
				sums[k][i] += float64(v)
			}
		}
	}
	return totals{sums[0], sums[1], sums[2][0]}, nil
}

// move puts each centre at the weighted mean of its rows, and one that has none on the row that is
// worst served.
func (s *solver) move(centres []float32, t totals) error {
	var distances []float32
	for j, mass := range t.masses {
		centre := centres[j*s.cols:][:s.cols]
		if mass > 0 {
			for c := range centre {
				centre[c] = float32(s.mean[c] + t.sums[j*s.cols+c]/mass)
			}
			continue
		}
		if distances == nil {
			distances = make([]float32, s.rows)
			if err := s.device.Read(raw.Bytes(distances), s.distances.Tensor); err != nil {
				return err
			}
		}
		farthest := slices.Index(distances, slices.Max(distances))
		copy(centre, s.x[farthest*s.cols:])
		distances[farthest] = 0
	}
	return nil
}

func (s *solver) collect(r *Result) (err error) {
	r.Nearest, r.Distances = make([]int32, s.rows), make([]float32, s.rows)
	if s.Memberships {
		r.Memberships = make([]float32, s.memberships.Len())
		err = s.device.Read(raw.Bytes(r.Memberships), s.memberships.Tensor)
	}
	return cmp.Or(err, s.device.Read(raw.Bytes(r.Nearest), s.nearest.Tensor), s.device.Read(raw.Bytes(r.Distances), s.distances.Tensor))
}

func (s *solver) free() {
	if s.step != nil {
		s.step.Free()
	}
	for _, a := range []*engine.Array{s.centred, s.nearest, s.distances, s.memberships} {
		a.Free()
	}
}
