package annotate

import (
	"iter"
	"math"
	"math/bits"
)

// The features of a region.
const (
	centreX = iota
	centreY
	logArea
	stretchAlong // elongation times the cosine of twice its direction, and below, the sine
	stretchAcross
	raggedness
	radius    // mean distance from the pattern's centre
	curvature // how much thinner it is along the radius than around the centre
	brightness
	roughness
	edginess
	redness
	blueness
	contrast // with its surroundings
	depth
	neighbours
	holes
	onBorder
	darkerAround // the share of its outline that has darker regions outside
	regionFeatures
)

// moments are sums over a region's pixels.
type moments [13]float64

const (
	ofOne = iota
	ofX
	ofY
	ofXX
	ofYY
	ofXY
	ofRadius
	ofRadiusSquared
	ofBrightness
	ofBrightnessSquared
	ofSlope
	ofRed
	ofBlue
)

func (m *moments) mean(of int) float64 { return m[of] / m[ofOne] }

func (m *moments) covariance(product, a, b int) float64 { return m.mean(product) - m.mean(a)*m.mean(b) }

// atlas is what the features of any set of leaves are made from.
type atlas struct {
	canvas  *canvas
	all     uint64
	sums    [mostLeaves]moments
	shared  [mostLeaves][mostLeaves]int32 // the length of the boundary between two leaves
	touches [mostLeaves]uint64
	border  [mostLeaves]int32 // the length along the canvas's edge
}

func members(set uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for set != 0 && yield(bits.TrailingZeros64(set)) {
			set &= set - 1
		}
	}
}

func newAtlas(c *canvas, t *tree, centre point) *atlas {
	a := &atlas{canvas: c, all: t.nodes[len(t.nodes)-1].leaves}
	meet := func(leaf uint8, inside bool, pixel int) {
		if !inside {
			a.border[leaf]++
		} else if other := t.leafOf[pixel]; other != leaf {
			a.shared[leaf][other]++
			a.touches[leaf] |= 1 << other
		}
	}
	for i, leaf := range t.leafOf {
		column, row := i%c.width, i/c.width
		x, y, v := float64(column), float64(row), float64(c.planes[0][i])
		r := centre.distance(x, y)
		terms := moments{1, x, y, x * x, y * y, x * y, r, r * r, v, v * v, c.slope(column, row)}
		if c.planes[1] != nil {
			terms[ofRed], terms[ofBlue] = float64(c.planes[1][i]), float64(c.planes[2][i])
		}
		for k, term := range terms {
			a.sums[leaf][k] += term
		}
		meet(leaf, column > 0, i-1)
		meet(leaf, column < c.width-1, i+1)
		meet(leaf, row > 0, i-c.width)
		meet(leaf, row < c.height-1, i+c.width)
	}
	return a
}

// describe returns the features of a set of leaves, all but its depth in the tree.
func (a *atlas) describe(set uint64) (f [regionFeatures]float64) {
	const ownSpread = 1.0 / 12 // of a pixel
	var m moments
	var around uint64
	border := 0.0
	for leaf := range members(set) {
		for k, sum := range a.sums[leaf] {
			m[k] += sum
		}
		around, border = around|a.touches[leaf]&^set, border+float64(a.border[leaf])
	}
	width, height := float64(a.canvas.width), float64(a.canvas.height)
	xx, yy, xy := m.covariance(ofXX, ofX, ofX)+ownSpread, m.covariance(ofYY, ofY, ofY)+ownSpread, m.covariance(ofXY, ofX, ofY)
	f[centreX], f[centreY], f[logArea] = (m.mean(ofX)+0.5)/width, (m.mean(ofY)+0.5)/height, math.Log(m[ofOne]/(width*height))
	f[stretchAlong], f[stretchAcross] = (xx-yy)/(xx+yy), 2*xy/(xx+yy)
	f[radius], f[curvature] = m.mean(ofRadius)/max(width, height), math.Log((xx+yy)/(m.covariance(ofRadiusSquared, ofRadius, ofRadius)+ownSpread))
	f[brightness], f[redness], f[blueness] = squashed(m.mean(ofBrightness)), m.mean(ofRed), m.mean(ofBlue)
	const faint = 0.05 // in deviations of brightness
	f[roughness] = math.Log(faint + math.Sqrt(max(m.covariance(ofBrightnessSquared, ofBrightness, ofBrightness), 0)))
	f[edginess] = math.Log(faint + m.mean(ofSlope))

	outline := 0.0
	for other := range members(around) {
		length := 0.0
		for leaf := range members(a.touches[other] & set) {
			length += float64(a.shared[other][leaf])
		}
		gap := m.mean(ofBrightness) - a.sums[other].mean(ofBrightness)
		if outline, f[contrast] = outline+length, f[contrast]+length*gap; gap > 0 {
			f[darkerAround] += length
		}
	}
	f[contrast], f[darkerAround] = squashed(f[contrast]/max(outline, 1)), f[darkerAround]/max(outline, 1)
	f[raggedness], f[onBorder] = math.Log((outline+border)/math.Sqrt(m[ofOne])), border/(outline+border)
	f[neighbours], f[holes] = math.Log1p(float64(bits.OnesCount64(around))), math.Log1p(float64(a.holesIn(set)))
	return f
}

// squashed keeps a few very bright regions from setting the scale.
func squashed(x float64) float64 { return math.Asinh(x) }

// holesIn counts the connected parts of the rest that do not reach the canvas's edge.
func (a *atlas) holesIn(set uint64) (count int) {
	for rest := a.all &^ set; rest != 0; {
		enclosed := 1
		for front := rest & -rest; front != 0; {
			leaf := bits.TrailingZeros64(front)
			if rest &^= 1 << leaf; a.border[leaf] > 0 {
				enclosed = 0
			}
			front = (front | a.touches[leaf]) & rest
		}
		count += enclosed
	}
	return count
}

// describeRegions returns the features of the tree's first nodes, end to end.
func describeRegions(c *canvas, t *tree, centre point, count int) []float32 {
	a, features := newAtlas(c, t, centre), make([]float32, 0, count*regionFeatures)
	for i, n := range t.nodes[:count] {
		f := a.describe(n.leaves)
		for ; i < len(t.nodes)-1; i = t.nodes[i].parent {
			f[depth]++
		}
		for _, value := range f {
			features = append(features, float32(value))
		}
	}
	return features
}
