package sensor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/floats"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/table"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/engine/enginetest"
	"github.com/medley/medley/progress"
)

// plant makes one row of class 0 or 1.
type plant func(class float64, random *rand.Rand) []float64

const plantedLength = 64

// wave plants series of the given shape, at a random phase, with noise.
func wave(noise float64, shape func(class, t, phase float64) float64) plant {
	return func(class float64, random *rand.Rand) (values []float64) {
		phase := random.Float64()
		for t := range plantedLength {
			values = append(values, shape(class, float64(t)/plantedLength, phase)+noise*random.NormFloat64())
		}
		return values
	}
}

func sine(turns float64) float64 { return math.Sin(2 * math.Pi * turns) }

// sawtooth rises in one class and falls in the other, which leaves spectrum and statistics alike.
func sawtooth(class, t, phase float64) float64 { return (2*class - 1) * (math.Mod(4*t+phase, 1) - 0.5) }

// ring plants a table whose classes no line can part, in columns of very different units.
func ring(class float64, random *rand.Rand) []float64 {
	radius, turn := 1+2*class+0.2*random.NormFloat64(), random.Float64()
	return []float64{1e9 + radius*sine(turn), 1e-6 * radius * sine(turn+0.25), 42}
}

func (p plant) rows(seed uint64, count int) (rows []Row) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range count {
		rows = append(rows, Row{Position: data.Position{File: "planted", Line: i + 1}, Label: fmt.Sprint(i % 2), Values: p(float64(i%2), random)})
	}
	return rows
}

func sourceOf(rows []Row) Source {
	return Source{Schema: table.Schema{Channels: 1, Length: len(rows[0].Values), Series: true}}
}

func mustTrain(t *testing.T, device *engine.Device, rows, dev []Row, without ...Stage) (*Model, *Scores) {
	t.Helper()
	m, scores, err := Train(t.Context(), device, sourceOf(rows), rows, dev, Options{Without: without})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m, scores
}

func predictAll(t *testing.T, m *Model, rows []Row) (all []Prediction) {
	for p, err := range m.Predict(t.Context(), streamOf(rows), progress.Reporter{}) {
		if err != nil {
			t.Error(err)
		}
		all = append(all, p)
	}
	return all
}

func TestEachStageActsOnDataPlantedForIt(t *testing.T) {
	hidden := func(class float64, random *rand.Rand) []float64 { // the class is in the gap between two columns
		shared := 20 * random.NormFloat64()
		return []float64{shared + 6*class, shared + random.NormFloat64()}
	}
	amplitude := func(class float64, random *rand.Rand) []float64 {
		return wave(math.Sqrt(random.Float64()), func(class, t, phase float64) float64 { return (1 + 0.6*class) * sine(t+phase) })(class, random)
	}
	apart := func(class float64, random *rand.Rand) []float64 {
		return []float64{8*class + random.NormFloat64(), random.NormFloat64()}
	}
	spoilt := func(class float64, random *rand.Rand) []float64 {
		if class == 0 && random.IntN(8) == 0 {
			return []float64{40 + 10*random.NormFloat64(), 30 * random.NormFloat64()}
		}
		return apart(class, random)
	}
	for _, c := range []struct {
		stage       Stage
		rows        int
		train, test plant
		alsoOff     []Stage
	}{
		{Components, 40, wave(0.1, func(class, t, _ float64) float64 { return sine(t + class/2) }), nil, []Stage{Filters, Ramps, Noise}},
		{Bands, 40, wave(0.1, func(class, t, phase float64) float64 { return sine((3+4*class)*t + phase) }), nil, []Stage{Filters, Ramps, Noise, Denoise}},
		{Statistics, 40, wave(0.1, func(class, t, phase float64) float64 { return class + sine(t+phase) }), nil, []Stage{Filters, Ramps, Noise}},
		{Filters, 40, wave(0.05, sawtooth), nil, []Stage{Noise, Ramps}},
		{Ramps, 100, wave(0.1, sawtooth), nil, []Stage{Noise, Filters}},
		{Ramps, 100, ring, nil, nil},
		{Denoise, 200, amplitude, nil, []Stage{Filters, Ramps, Noise, Bands, Components}},
		{Noise, 30, wave(0, func(class, t, phase float64) float64 { return sine((4+3*class)*t + phase) }),
			wave(0.3, func(class, t, phase float64) float64 { return sine((4+3*class)*t + phase) }), []Stage{Filters, Ramps}},
		{Whitening, 200, hidden, nil, []Stage{Ramps, Components}},
		{Reliability, 200, spoilt, apart, []Stage{Ramps, Components}},
	} {
		t.Run(string(c.stage), func(t *testing.T) {
			if c.test == nil {
				c.test = c.train
			}
			device, rows, dev := enginetest.CPU(t), c.train.rows(1, c.rows), c.test.rows(2, 400)
			_, on := mustTrain(t, device, rows, dev, c.alsoOff...)
			_, off := mustTrain(t, device, rows, dev, append(c.alsoOff, c.stage)...)
			if t.Logf("on %.3f, off %.3f", on.Accuracy, off.Accuracy); on.Accuracy < 0.9 || 1-off.Accuracy < 1.5*(1-on.Accuracy)+0.01 {
				t.Error("the stage does not remove a third of the mistakes")
			}
		})
	}
}

func TestFusionAndFuzzinessChangeTheModel(t *testing.T) {
	device, rows := enginetest.CPU(t), wave(0.3, sawtooth).rows(1, 24)
	usual, _ := mustTrain(t, device, rows, rows, Filters)
	for _, stage := range []Stage{Fusion, Fuzzy} {
		other, _ := mustTrain(t, device, rows, rows, Filters, stage)
		if slices.Equal(usual.host[classBias], other.host[classBias]) || (other.Fused == 0) != (stage == Fusion) {
			t.Errorf("%s changes nothing", stage)
		}
	}
}

func TestDevicesAgreeAndModelsSurviveSaving(t *testing.T) {
	for name, p := range map[string]plant{"series": wave(0.1, sawtooth), "table": ring} {
		t.Run(name, func(t *testing.T) {
			rows, dev, dir := p.rows(1, 60), p.rows(2, 16), t.TempDir()
			m, _ := mustTrain(t, enginetest.CPU(t), rows, dev, Noise)
			if err := m.Save(dir); err != nil {
				t.Fatal(err)
			}
			want := predictAll(t, m, dev)
			enginetest.Each(t, func(t *testing.T, device *engine.Device) {
				loaded, err := Open(device, dir)
				if err != nil {
					t.Fatal(err)
				}
				defer loaded.Close()
				var users sync.WaitGroup
				for range 2 {
					users.Go(func() {
						if diff := cmp.Diff(want, predictAll(t, loaded, dev), cmpopts.EquateApprox(0, 2e-3)); diff != "" {
							t.Error(diff)
						}
					})
				}
				users.Wait()
				if _, scores := mustTrain(t, device, rows, dev, Noise); scores.Accuracy < 0.9 {
					t.Errorf("training here gives an accuracy of %v", scores.Accuracy)
				}
			})
		})
	}
}

func TestTrainingGivesTheSameBytesOnAnyThreads(t *testing.T) {
	rows, saved := wave(0.1, sawtooth).rows(1, 10), [2][]byte{}
	for i := range saved {
		m, _ := mustTrain(t, enginetest.Open(t, engine.Options{Device: "cpu", Threads: 1 + 2*i}), rows, rows)
		dir := t.TempDir()
		err := m.Save(dir)
		for _, name := range Files {
			content, readErr := os.ReadFile(filepath.Join(dir, name))
			saved[i], err = append(saved[i], content...), errors.Join(err, readErr)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(saved[0], saved[1]) {
		t.Error("the models differ")
	}
}

func TestConfidenceIsCalibratedOnOverlappingClasses(t *testing.T) {
	overlapping := plant(func(class float64, random *rand.Rand) []float64 {
		return []float64{1.5*class + random.NormFloat64(), random.NormFloat64()}
	})
	_, scores := mustTrain(t, enginetest.CPU(t), overlapping.rows(1, 600), overlapping.rows(2, 4000))
	if best := 0.773; math.Abs(scores.Accuracy-best) > 0.03 || scores.CalibrationError > 0.04 {
		t.Errorf("the accuracy is %.3f, and the calibration error %.3f", scores.Accuracy, scores.CalibrationError)
	}
}

// Labels that belong to the patient, and to nothing in the values, can only be learnt by a leak.
func TestHeldOutScoresRespectGroups(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(0, 0)), []Row{}
	for patient := range 60 {
		values := []float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}
		rows = append(rows, slices.Repeat([]Row{{Label: fmt.Sprint(patient % 2), Group: fmt.Sprint(patient), Values: values}}, 3)...)
	}
	accuracy := func() float64 {
		m, scores, err := Train(t.Context(), enginetest.CPU(t), sourceOf(rows), rows, nil, Options{Folds: 5})
		if err != nil || scores.Rows != len(rows) {
			t.Fatal(scores, err)
		}
		m.Close()
		return scores.Accuracy
	}
	grouped := accuracy()
	for i := range rows {
		rows[i].Group = ""
	}
	if leaky := accuracy(); grouped > 0.7 || leaky < 0.85 {
		t.Errorf("the accuracy is %.2f by group and %.2f by row", grouped, leaky)
	}
}

func TestGapsARareClassAndAnUnseenLabel(t *testing.T) {
	rare := wave(0.05, func(_, t, _ float64) float64 { return sine(t) / 2 })
	rows, dev := wave(0.05, sawtooth).rows(1, 30), wave(0.05, sawtooth).rows(2, 20)
	for i, row := range rare.rows(3, 6) {
		if row.Label = "rare"; i < 2 {
			rows = append(rows, row)
		} else {
			dev = append(dev, row)
		}
	}
	for i, row := range slices.Concat(rows, dev) {
		row.Values[0], row.Values[i], row.Values[i+1] = math.NaN(), math.NaN(), math.NaN()
	}
	dev[0].Label = "new"
	m, scores := mustTrain(t, enginetest.CPU(t), rows, dev)
	if scores.Labels["rare"].F1 != 1 || scores.Unseen != 1 || scores.Accuracy != 23.0/24 {
		t.Errorf("the scores are %+v, with %d unseen", scores.Classes, scores.Unseen)
	}
	for want, values := range map[string][]float64{
		"has 2 values, and 64": {1, 2},
		"every value is miss":  slices.Repeat([]float64{math.NaN()}, plantedLength),
		"value 1 is too large": slices.Repeat([]float64{math.Inf(1)}, plantedLength),
		"check its unit":       slices.Repeat([]float64{1e30}, plantedLength),
	} {
		_, err := m.Classify(t.Context(), values)
		if bad, ok := errors.AsType[*data.RecordError](err); !ok || !strings.Contains(bad.Reason, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRowsInAnotherUnitAreRefused(t *testing.T) {
	vitals := plant(func(class float64, random *rand.Rand) []float64 {
		return []float64{70 + 40*class + 5*random.NormFloat64(), 37 + random.NormFloat64(), random.NormFloat64()}
	})
	for name, p := range map[string]plant{"series": wave(0.05, sawtooth), "table": vitals} {
		rows := p.rows(1, 20)
		m, _ := mustTrain(t, enginetest.CPU(t), rows, rows, Noise, Filters)
		for _, row := range p.rows(2, 4) {
			for factor, refused := range map[float64]bool{1000: true, 0.001: true, 0: true, 1: false, 5: false, 0.2: false} {
				_, err := m.Classify(t.Context(), floats.ScaleTo(make([]float64, len(row.Values)), factor, row.Values))
				if _, bad := errors.AsType[*data.RecordError](err); bad != refused {
					t.Errorf("a row of the %s times %g gives %v", name, factor, err)
				}
			}
			row.Values[2] = 30 // an outlier
			if _, err := m.Classify(t.Context(), row.Values); err != nil {
				t.Error(name, err)
			}
		}
	}
	// A flat training row is scored when it is held out, and makes later ones acceptable.
	rows := wave(0.05, sawtooth).rows(1, 10)
	clear(rows[0].Values)
	m, _, err := Train(t.Context(), enginetest.CPU(t), sourceOf(rows), rows, nil, Options{Folds: 5, Without: []Stage{Noise, Filters}})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	predictAll(t, m, rows)
}

func TestOneRowForEachClass(t *testing.T) {
	for _, p := range []plant{wave(0.05, sawtooth), ring} {
		rows := p.rows(1, 2)
		m, scores := mustTrain(t, enginetest.CPU(t), rows, nil)
		for _, p := range predictAll(t, m, rows) {
			if scores != nil || p.Label != p.Gold || p.Confidence > 0.8 {
				t.Errorf("got %+v, with the scores %v", p, scores)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	device, rows := enginetest.CPU(t), plant(ring).rows(1, 10)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for want, c := range map[string]struct {
		rows    []Row
		without []Stage
	}{
		"needs two classes":   {rows: rows[:1]},
		"the same values":     {rows: plant(func(float64, *rand.Rand) []float64 { return []float64{1, 2} }).rows(0, 6)},
		"label is missing":    {rows: append(rows[:4:4], Row{Values: rows[0].Values})},
		"no family":           {rows, []Stage{Components, Statistics, Ramps}},
		`unknown stage "fft"`: {rows, []Stage{"fft"}},
		"context canceled":    {rows: rows},
	} {
		if _, _, err := Train(cancelled, device, sourceOf(c.rows), c.rows, nil, Options{Without: c.without}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestADamagedModelIsRefused(t *testing.T) {
	device, rows := enginetest.CPU(t), wave(0.1, sawtooth).rows(1, 6)
	for want, damage := range map[string]func(*Model){
		"filters do not fit": func(m *Model) { m.host[filterGroups][0] = 1e6 },
		"is not finite":      func(m *Model) { m.host[classBias][0] = float32(math.NaN()) },
		"ioca.basis":         func(m *Model) { m.Basis-- },
		"do not add up":      func(m *Model) { m.Priors[0] = -1 },
	} {
		m, _ := mustTrain(t, device, rows, rows, Noise)
		damage(m)
		dir := t.TempDir()
		err := m.Save(dir)
		if err == nil {
			_, err = Open(device, dir)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
