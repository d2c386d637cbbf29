package sensor

import (
	"math/bits"

	"github.com/medley/medley/data/table"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
)

// The parameters that make features. Each family also has a centre and a share of the classifier.
const (
	inputOffsets = "input.offsets"
	inputScales  = "input.scales"
	inputKnots   = "input.knots"
	iocaBasis    = "ioca.basis"
	rampWeights  = "ramps.weights"
	rampBias     = "ramps.bias"
	filterGroups = "filters.groups"
	filterTaps   = "filters.taps"
	filterBias   = "filters.bias"
	classBias    = "classes.bias"
)

const (
	maxBasis                = 256
	bankGroups              = 26 // of filters, half of them for each view of a series
	tableRamps, seriesRamps = 1024, 512
	// denoiseFactor is the wavelet's hard threshold, in standard deviations of the noise.
	denoiseFactor = 3
)

// family is a run of features that one operation makes from one view of the input.
type family struct {
	stage           Stage
	view            int // 0 for the input as it is, and 1 after denoising
	width           int
	centre, classes *engine.Parameter
}

func (s *settings) views() int {
	if s.uses(Denoise) {
		return 2
	}
	return 1
}

// octaves is the number of bands: as many as leave the widest step under half of the length.
func (s *settings) octaves() int { return min(max(bits.Len(uint(s.Source.Length))-2, 1), 12) }

func (s *settings) groupWidth() int { return min(s.Source.Channels, kernels.MaxGroupChannels) }

func (m *Model) declareFamilies() {
	classes, channels := len(m.manifest.Labels), m.Source.Channels
	add := func(stage Stage, view, width int) {
		if name := string(stage) + [...]string{"", ".denoised"}[view]; m.uses(stage) && width > 0 {
			m.families = append(m.families, family{stage, view, width, m.set.Add(name+".centre", 1, width, false), m.set.Add(name+".classes", classes, width, false)})
		}
	}
	declare := func(name string, rows, cols int, wanted bool) {
		if wanted {
			m.set.Add(name, rows, cols, false)
		}
	}
	declare(inputOffsets, 1, m.units(), true)
	declare(inputScales, 1, m.units(), true)
	declare(classBias, 1, classes, true)
	declare(iocaBasis, m.Basis, m.inputWidth(), m.Basis > 0)
	add(Components, m.views()-1, m.Basis)
	ramps, rampInputs := tableRamps, m.inputWidth()
	if m.Kind == table.Series {
		ramps, rampInputs = seriesRamps, m.Basis
	}
	if m.uses(Ramps) && rampInputs > 0 {
		declare(rampWeights, ramps, rampInputs, true)
		declare(rampBias, 1, ramps, true)
		add(Ramps, 0, ramps)
	}
	if m.Kind == table.Features {
		declare(inputKnots, m.units(), knots, true)
		add(Statistics, 0, m.inputWidth())
		return
	}
	declare(filterGroups, bankGroups, kernels.GroupChannels+m.groupWidth(), m.uses(Filters))
	declare(filterTaps, bankGroups*m.groupWidth()*kernels.FilterTaps, kernels.GroupFilters, m.uses(Filters))
	declare(filterBias, bankGroups, kernels.GroupFilters, m.uses(Filters))
	for view := range m.views() {
		add(Bands, view, channels*m.octaves())
		add(Statistics, view, channels*kernels.SeriesStatistics)
		add(Filters, view, bankGroups/m.views()*kernels.GroupFilters)
	}
}

func (m *Model) features() (total int) {
	for _, f := range m.families {
		total += f.width
	}
	return total
}

type stepKey struct {
	rows    int
	scoring bool // it gives the classes' scores, not the features
}

type ports struct {
	input, thresholds engine.Tensor
	outputs           []engine.Tensor // a row's result is its rows of these, end to end
}

// network builds one step.
type network struct {
	*Model
	g    *engine.Graph
	rows int
}

func (n network) temporary(rows, cols int) kernels.Tensor {
	return n.g.Temporary(kernels.Tensor{DType: kernels.F32, Rows: rows, Cols: cols})
}

func (n network) parameter(name string) kernels.Tensor {
	for _, p := range n.set.All() {
		if p.Name == name {
			return p.In(n.set.Values)
		}
	}
	panic("sensor: there is no parameter " + name)
}

func (n network) project(op kernels.Project) kernels.Tensor {
	op.Out = n.temporary(n.rows, op.Axes.Rows)
	engine.Emit(n.g, kernels.Recorder.Project, op)
	return op.Out
}

func (m *Model) record(g *engine.Graph, key stepKey) (p ports) {
	n := network{m, g, key.rows}
	p.input = g.Input(kernels.Tensor{DType: kernels.F32, Rows: key.rows, Cols: m.inputWidth()})
	p.thresholds = g.Input(kernels.Tensor{DType: kernels.F32, Rows: key.rows * m.Source.Channels, Cols: 1})
	var results []kernels.Tensor
	if m.Kind == table.Series {
		results = n.seriesFeatures(p.input.Tensor, p.thresholds.Tensor)
	} else {
		results = n.tableFeatures(p.input.Tensor)
	}
	if key.scoring {
		results = []kernels.Tensor{n.scores(results)}
	}
	for _, result := range results {
		p.outputs = append(p.outputs, g.Output(engine.Tensor{Tensor: result}))
	}
	return p
}

func (n network) seriesFeatures(input, thresholds kernels.Tensor) (features []kernels.Tensor) {
	series, length := thresholds.Rows, n.Source.Length
	byRow := func(t kernels.Tensor) kernels.Tensor { return t.View(0, n.rows, t.Len()/n.rows) }
	views := make([]kernels.Summarize, n.views())
	for v := range views {
		x := input.View(0, series, length)
		if v > 0 {
			shrink := kernels.WaveletShrink{Out: n.temporary(series, length), X: x, Threshold: thresholds}
			engine.Emit(n.g, kernels.Recorder.WaveletShrink, shrink)
			x = shrink.Out
		}
		views[v] = kernels.Summarize{
			X: x, Centred: n.temporary(series, length), Scratch: n.temporary(series, 2*length),
			Statistics: n.temporary(series, kernels.SeriesStatistics), Bands: n.temporary(series, n.octaves()),
		}
		engine.Emit(n.g, kernels.Recorder.Summarize, views[v])
	}
	for _, f := range n.families {
		switch view := views[f.view]; f.stage {
		case Components:
			features = append(features, n.project(kernels.Project{X: byRow(view.Centred), Axes: n.parameter(iocaBasis)}))
		case Ramps:
			features = append(features, n.ramps(n.project(kernels.Project{X: byRow(view.Centred), Axes: n.parameter(iocaBasis)})))
		case Bands:
			features = append(features, byRow(view.Bands))
		case Statistics:
			features = append(features, byRow(view.Statistics))
		default:
			share := func(t kernels.Tensor) kernels.Tensor {
				return t.View(f.view*t.Len()/len(views), t.Rows/len(views), t.Cols)
			}
			op := kernels.FilterShares{
				Out: n.temporary(n.rows, f.width), X: byRow(view.Centred), Length: length,
				Groups: share(n.groups.Tensor), Taps: share(n.parameter(filterTaps)), Bias: share(n.parameter(filterBias)),
			}
			engine.Emit(n.g, kernels.Recorder.FilterShares, op)
			features = append(features, op.Out)
		}
	}
	return features
}

func (n network) tableFeatures(input kernels.Tensor) (features []kernels.Tensor) {
	for _, f := range n.families {
		switch f.stage {
		case Components:
			features = append(features, n.project(kernels.Project{X: input, Axes: n.parameter(iocaBasis)}))
		case Ramps:
			features = append(features, n.ramps(input))
		default:
			features = append(features, n.activate(input, kernels.Identity)) // a copy, since an input cannot be an output
		}
	}
	return features
}

func (n network) ramps(x kernels.Tensor) kernels.Tensor {
	return n.activate(n.project(kernels.Project{X: x, Axes: n.parameter(rampWeights), Bias: n.parameter(rampBias)}), kernels.ReLU)
}

func (n network) activate(x kernels.Tensor, f kernels.Activation) kernels.Tensor {
	op := kernels.Activate{Out: n.temporary(x.Rows, x.Cols), X: x, Activation: f}
	engine.Emit(n.g, kernels.Recorder.Activate, op)
	return op.Out
}

// scores are, but for a term that all classes share, minus half the squared distances to their centres.
func (n network) scores(features []kernels.Tensor) (total kernels.Tensor) {
	for i, f := range n.families {
		op := kernels.Project{X: features[i], Centre: f.centre.In(n.set.Values), Axes: f.classes.In(n.set.Values)}
		if i == 0 {
			op.Bias = n.parameter(classBias)
			total = n.project(op)
		} else {
			engine.Emit(n.g, kernels.Recorder.Add, kernels.Add{Out: total, A: total, B: n.project(op)})
		}
	}
	return total
}
