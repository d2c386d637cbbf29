package cluster

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/medley/medley/engine"
)

// Medoids is K-medoids: each centre is one of the rows, and it also returns which. The cost is the
// squared distance, which for rows of length one is twice the cosine distance. Under that cost a
// cluster's medoid is its row nearest to its mean, so no table of distances between rows is needed.
// It starts from the k-means clustering, since the medoids' own steps stall early.
func Medoids(ctx context.Context, device *engine.Device, x []float32, cols int, o Options) (r *Result, rows []int, err error) {
	o.Fuzziness, o.Memberships = 1, false
	if r, err = Fit(ctx, device, x, cols, o); err != nil {
		return nil, nil, err
	}
	o.Clusters = r.Clusters
	s := &solver{device: device, x: x, rows: len(x) / cols, cols: cols, Options: o}
	defer s.free()
	if err := s.place(); err != nil {
		return nil, nil, err
	}
	r.Objective = nil
	for range cmp.Or(o.Iterations, 100) {
		nearest := s.nearestMembers(r)
		if slices.Equal(nearest, rows) {
			break
		}
		rows = nearest
		s.centreOn(r.Centres, rows)
		totals, err := s.pass(r.Centres)
		if err = cmp.Or(err, context.Cause(ctx), s.collect(r)); err != nil {
			return nil, nil, err
		}
		r.Objective = append(r.Objective, totals.objective)
		if err := s.move(r.Centres, totals); err != nil {
			return nil, nil, err
		}
	}
	s.centreOn(r.Centres, rows)
	return r, rows, nil
}

// nearestMembers finds each centre's nearest row among its own. A cluster can be empty only if
// there are too few distinct rows, and then takes the first.
func (s *solver) nearestMembers(r *Result) []int {
	rows, least := make([]int, s.Clusters), slices.Repeat([]float64{math.Inf(1)}, s.Clusters)
	for i, j := range r.Nearest {
		if d := squaredDistance(s.x[i*s.cols:][:s.cols], r.Centres[int(j)*s.cols:]); d < least[j] {
			rows[j], least[j] = i, d
		}
	}
	return rows
}

func (s *solver) centreOn(centres []float32, rows []int) {
	for j, i := range rows {
		copy(centres[j*s.cols:][:s.cols], s.x[i*s.cols:])
	}
}
