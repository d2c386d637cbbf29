package sensor

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/medley/medley/nn/linalg"
)

// shrinkages are the choices for how far the covariance within classes is drawn towards a sphere,
// the usual one first. At 1, distances are plain.
var shrinkages = []float64{0.1, 0.003, 0.01, 0.03}

// moments are weighted sums over rows: by class, and of the rows' outer products (the lower triangle).
type moments struct {
	width                  int
	masses, sums, products []float64
}

func newMoments(classes, width int) moments {
	return moments{width, make([]float64, classes), make([]float64, classes*width), make([]float64, width*width)}
}

func (m moments) add(other moments) {
	floats.Add(m.masses, other.masses)
	floats.Add(m.sums, other.sums)
	floats.Add(m.products, other.products)
}

// rule gives class k the score directions[k] x + biases[k]. The greatest belongs to the nearest centre.
type rule struct {
	directions [][]float64
	biases     []float64 // -Inf for a class without rows
}

// rule measures distances after whitening by the shrunk covariance within classes.
func (m moments) rule(shrinkage float64) (r rule, err error) {
	n, mass := m.width, floats.Sum(m.masses)
	within := mat.NewSymDense(n, linalg.Transpose(m.products, n))
	total := mat.Trace(within)
	for k, own := range m.masses {
		if own > 0 {
			within.SymRankOne(within, -1/own, mat.NewVecDense(n, m.sums[k*n:][:n]))
		}
	}
	spread := max(mat.Trace(within), 1e-6*total) / mass / float64(n) // classes of one row have none
	within.ScaleSym((1-shrinkage)/mass, within)
	for i := range n {
		within.SetSym(i, i, within.At(i, i)+shrinkage*spread+1e-30)
	}
	var factor mat.Cholesky
	if !factor.Factorize(within) {
		return r, errors.New("the covariance within classes cannot be inverted")
	}
	for k, own := range m.masses {
		direction, bias := mat.NewVecDense(n, nil), math.Inf(-1)
		if own > 0 {
			centre := mat.NewVecDense(n, floats.ScaleTo(make([]float64, n), 1/own, m.sums[k*n:][:n]))
			if err := factor.SolveVecTo(direction, centre); err != nil {
				return r, err
			}
			bias = -mat.Dot(direction, centre) / 2
		}
		r.directions, r.biases = append(r.directions, direction.RawVector().Data), append(r.biases, bias)
	}
	return r, nil
}

// part is a fifth of the table.
type part struct {
	members []int
	rows    []float64
	moments
}

func (f *fitter) divide(fused []float32) (divided [parts]part) {
	width, partOf := len(fused)/len(f.weights), split(f.rows[:f.real], f.random)
	for i := range f.rows[f.real:] {
		partOf = append(partOf, i%parts)
	}
	for i := range f.weights {
		p := &divided[partOf[i%len(f.rows)]]
		p.members, p.rows = append(p.members, i), appendConverted(p.rows, fused[i*width:][:width])
	}
	for d := range divided {
		p := &divided[d]
		p.moments = newMoments(len(f.counts), width)
		weighted := slices.Clone(p.rows)
		for at, i := range p.members {
			row, class := weighted[at*width:][:width], f.classOf[i%len(f.rows)]
			p.masses[class] += f.weights[i]
			floats.AddScaled(p.sums[class*width:][:width], f.weights[i], row)
			floats.Scale(math.Sqrt(f.weights[i]), row)
		}
		if len(p.members) > 0 {
			linalg.AddGram(p.products, linalg.Transpose(weighted, width), len(p.members))
		}
	}
	return divided
}

// pooled sums the parts, but for the one that is left out.
func pooled(divided *[parts]part, without int) moments {
	sum := newMoments(len(divided[0].masses), divided[0].width)
	for d, p := range divided {
		if d != without {
			sum.add(p.moments)
		}
	}
	return sum
}

// findCentres cross-validates the centres to choose the shrinkage and to calibrate the confidence,
// and then finds them from all rows.
func (f *fitter) findCentres(ctx context.Context, fused []float32) (rule, error) {
	divided, choices := f.divide(fused), shrinkages
	if !f.uses(Whitening) {
		choices = []float64{1}
	} else if !f.uses(Fusion) {
		choices = choices[:1] // each would take five factorisations as wide as all the features
	}
	least := math.Inf(1)
	for _, shrinkage := range choices {
		all, clean, err := f.crossValidate(ctx, &divided, shrinkage, false)
		evidence := len(clean)
		if err == nil && evidence == 0 { // each class is one row or group, so only a cautious guess is left
			all, clean, err = f.crossValidate(ctx, &divided, shrinkage, true)
			evidence = len(f.counts)
		}
		if err != nil {
			return rule{}, err
		}
		tried := calibration{Priors: f.Priors}
		if loss := tried.fit(all, evidence); loss < least {
			least, f.Shrinkage = loss, shrinkage
			f.fit(clean, evidence)
		}
	}
	return pooled(&divided, -1).rule(f.Shrinkage)
}

// crossValidate returns a trial for each real row whose class has rows in another part, and those of them
// that have no noise. With inSample, the centres come from all parts.
func (f *fitter) crossValidate(ctx context.Context, divided *[parts]part, shrinkage float64, inSample bool) (all, clean []trial, err error) {
	classes := len(f.counts)
	_, _, counts := classesOf(f.rows[:f.real])
	for without, p := range divided {
		if inSample {
			without = -1
		}
		rest := pooled(divided, without)
		if len(p.members) == 0 || floats.Count(func(mass float64) bool { return mass > 0 }, rest.masses) < 2 {
			continue
		}
		r, err := rest.rule(shrinkage)
		if err = errors.Join(err, context.Cause(ctx)); err != nil {
			return nil, nil, err
		}
		scores := linalg.Dots(p.rows, slices.Concat(r.directions...), p.width)
		for at, i := range p.members {
			class := f.classOf[i%len(f.rows)]
			t := trial{scores[at*classes:][:classes], class, f.copyShare(i) * f.Priors[class] / counts[class]}
			if floats.Add(t.scores, r.biases); !finite(t.scores[class]) || i%len(f.rows) >= f.real {
				continue
			}
			if all = append(all, t); i < len(f.rows) {
				clean = append(clean, t)
			}
		}
	}
	return all, clean, nil
}
