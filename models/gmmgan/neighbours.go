package gmmgan

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/medley/medley/data/score"
)

// points are rows as the networks see them, without dither.
type points struct {
	rows   [][]float32
	labels []string
	width  int // without the padding
}

func (m *Model) pointsOf(rows []Row) points {
	centres, _ := m.encode(rows)
	p := points{rows: slices.Collect(slices.Chunk(centres, m.shape().Features)), width: m.features()}
	for _, row := range rows {
		p.labels = append(p.labels, row.Label)
	}
	return p
}

type neighbour struct {
	index   int
	squares float32
}

// nearest returns that many points, the nearest first. It gives up on one as soon as it is too far.
func (p points) nearest(query []float32, count int) []neighbour {
	found, limit := make([]neighbour, 0, count+1), float32(math.Inf(1))
	for i, row := range p.rows {
		squares := float32(0)
		for j := 0; j < len(query) && squares < limit; j += 4 {
			x, y := (*[4]float32)(query[j:]), (*[4]float32)(row[j:])
			a, b, c, d := x[0]-y[0], x[1]-y[1], x[2]-y[2], x[3]-y[3]
			squares += (a*a + b*b) + (c*c + d*d)
		}
		if squares >= limit && len(found) > 0 {
			continue
		}
		at := len(found)
		for at > 0 && found[at-1].squares > squares {
			at--
		}
		if found = slices.Insert(found, at, neighbour{i, squares}); len(found) >= count {
			found, limit = found[:count], found[count-1].squares
		}
	}
	return found
}

// classify labels each query as its five nearest points vote. In a tie, the first to get its votes wins.
func (p points) classify(ctx context.Context, queries points) (*score.Classes, error) {
	classes := score.NewClasses()
	for i, query := range queries.rows {
		votes, winner := map[string]int{}, ""
		for _, n := range p.nearest(query, 5) {
			label := p.labels[n.index]
			if votes[label]++; votes[label] > votes[winner] {
				winner = label
			}
		}
		if classes.Add(queries.labels[i], winner); ctx.Err() != nil {
			break
		}
	}
	return classes, context.Cause(ctx)
}

func copying(ctx context.Context, training, made, held points) (*Copying, error) {
	var distances [2][]float64
	var summaries [2]Distances
	for side, queries := range []points{made, held} {
		for _, query := range queries.rows {
			if err := context.Cause(ctx); err != nil {
				return nil, err
			}
			squares := min(training.nearest(query, 1)[0].squares, math.MaxFloat32)
			distances[side] = append(distances[side], math.Sqrt(float64(squares)/float64(training.width)))
		}
		slices.Sort(distances[side])
		summaries[side] = Distances{stat.Quantile(0.5, stat.Empirical, distances[side], nil), stat.Quantile(0.05, stat.Empirical, distances[side], nil)}
	}
	nearer := 0.0
	for _, distance := range distances[1] { // a tie counts as a half
		below, _ := slices.BinarySearch(distances[0], distance)
		upTo, _ := slices.BinarySearch(distances[0], math.Nextafter(distance, math.Inf(1)))
		nearer += float64(below+upTo) / 2
	}
	return &Copying{summaries[0], summaries[1], nearer / float64(len(distances[0])*len(distances[1]))}, nil
}
