package annotate

import (
	"math"
	"slices"
)

type point struct{ x, y float64 }

func (p point) distance(x, y float64) float64 { return math.Sqrt((x-p.x)*(x-p.x) + (y-p.y)*(y-p.y)) }

// findCentre looks near the middle for the point about which the canvas is most like a set of rings:
// where the distance from it explains most of the brightness, once broad shading is taken away.
func findCentre(c *canvas) point {
	side := float64(max(c.width, c.height))
	fine := c.detail()
	sums, counts := make([]float32, 2*int(side)), make([]float32, 2*int(side))
	ringedness := func(p point, stride int) (explained float32) {
		clear(sums)
		clear(counts)
		cx, cy, scale := float32(p.x), float32(p.y), 1/float32(stride)
		for y := 0; y < c.height; y += stride {
			dy, row := (float32(y)-cy)*(float32(y)-cy), fine[y*c.width:][:c.width]
			for x := 0; x < len(row); x += stride {
				ring := int(float32(math.Sqrt(float64((float32(x)-cx)*(float32(x)-cx)+dy))) * scale)
				sums[ring], counts[ring] = sums[ring]+row[x], counts[ring]+1
			}
		}
		for ring, sum := range sums {
			explained += sum * sum / (counts[ring] + 1)
		}
		return explained
	}
	best := point{float64(c.width-1) / 2, float64(c.height-1) / 2}
	for step, reach := side/24, 3; step >= 0.3; step, reach = step/2, 1 {
		stride, around := max(int(step/2), 1), best
		most := ringedness(best, stride)
		for i := -reach; i <= reach; i++ {
			for j := -reach; j <= reach; j++ {
				p := point{around.x + step*float64(i), around.y + step*float64(j)}
				if explained := ringedness(p, stride); explained > most {
					best, most = p, explained
				}
			}
		}
	}
	return best
}

// detail is the brightness less its local mean, squashed so that no spot outweighs a ring.
func (c *canvas) detail() []float32 {
	reach, stride := max(max(c.width, c.height)/10, 1), c.width+1
	above := make([]float64, stride*(c.height+1)) // sums over the rectangle above and to the left
	for i, v := range c.planes[0] {
		at := (i/c.width+1)*stride + i%c.width + 1
		above[at] = float64(v) + above[at-1] + above[at-stride] - above[at-stride-1]
	}
	fine := make([]float32, len(c.planes[0]))
	for i, v := range c.planes[0] {
		x, y := i%c.width, i/c.width
		left, top, right, bottom := max(x-reach, 0), max(y-reach, 0), min(x+reach+1, c.width), min(y+reach+1, c.height)
		sum := above[bottom*stride+right] - above[bottom*stride+left] - above[top*stride+right] + above[top*stride+left]
		gap := float64(v) - sum/float64((right-left)*(bottom-top))
		fine[i] = float32(gap / (1 + math.Abs(gap)/2))
	}
	return fine
}

// An annulus is cut into sectors. Its features say how far each stands above the annuli to either side.
const (
	mostAnnuli = 32
	sectors    = 32
)

// The features of an annulus.
const (
	annulusRadius = iota
	energyWithin  // the radial energy curve, at the next annulus inwards, here and outwards
	energy
	energyBeyond
	firstQuantile  // of the sectors, at each of quantiles
	smoothness     = firstQuantile + len(quantiles)
	radialFeatures = smoothness + 1
)

var quantiles = [...]float64{0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 1}

// annuli divide the disc about a centre.
type annuli struct {
	centre point
	count  int
	width  float64
}

func annuliOf(c *canvas, centre point) annuli {
	side := max(c.width, c.height)
	count := min(max(side/2, 1), mostAnnuli)
	return annuli{centre, count, float64(side) / float64(2*count)}
}

// at returns the annulus of a pixel, which is count or more outside the disc.
func (a annuli) at(x, y int) int { return int(a.centre.distance(float64(x), float64(y)) / a.width) }

// sectorMeans samples the brightness around each annulus. A sector off the canvas is NaN.
func (a annuli) sectorMeans(c *canvas, rings int) [][sectors]float64 {
	means, across := make([][sectors]float64, rings), int(math.Ceil(a.width))
	for ring := range means {
		along := int(math.Ceil(2 * math.Pi * (float64(ring) + 0.5) * a.width / sectors))
		for sector := range sectors {
			sum, samples := 0.0, 0.0
			for i := range along {
				sin, cos := math.Sincos(2 * math.Pi * (float64(sector) + (float64(i)+0.5)/float64(along)) / sectors)
				for j := range across {
					r := (float64(ring) + (float64(j)+0.5)/float64(across)) * a.width
					if x, y := int(math.Round(a.centre.x+r*cos)), int(math.Round(a.centre.y+r*sin)); x >= 0 && x < c.width && y >= 0 && y < c.height {
						sum, samples = sum+float64(c.planes[0][y*c.width+x]), samples+1
					}
				}
			}
			means[ring][sector] = sum / samples
		}
	}
	return means
}

// describe returns the features of each annulus, end to end, in units of the canvas's own noise.
func (a annuli) describe(c *canvas) []float32 {
	const flank = 3 // annuli from a peak to its background
	means := a.sectorMeans(c, a.count+flank)
	peaks, steps := make([][]float64, a.count), []float64{}
	for ring := range peaks {
		gap := min(flank, ring)
		for sector, mean := range means[ring] {
			if peak := mean - (means[ring-gap][sector]+means[ring+gap][sector])/2; !math.IsNaN(peak) {
				if peaks[ring] = append(peaks[ring], peak); len(peaks[ring]) > 1 && gap == flank {
					steps = append(steps, math.Abs(peak-peaks[ring][len(peaks[ring])-2]))
				}
			}
		}
	}
	const leastNoise = 0.02
	noise := leastNoise
	if slices.Sort(steps); len(steps) > 0 {
		noise += steps[len(steps)/2]
	}
	curve := make([]float64, a.count+2)
	for ring, values := range peaks {
		for _, v := range values {
			curve[ring+1] += v / float64(len(values))
		}
	}
	features := make([]float32, a.count*radialFeatures)
	for ring, values := range peaks {
		f := features[ring*radialFeatures:][:radialFeatures]
		f[annulusRadius] = float32(ring) / float32(a.count)
		for i, v := range curve[ring:][:3] {
			f[energyWithin+i] = float32(squashed(v / noise))
		}
		if len(values) == 0 {
			continue
		}
		alike, all := 0.0, noise*noise
		for i, v := range values {
			v, next := v-curve[ring+1], values[(i+2)%len(values)]-curve[ring+1]
			alike, all = alike+v*next, all+v*v
		}
		f[smoothness] = float32(alike / all)
		slices.Sort(values)
		for i, q := range quantiles {
			f[firstQuantile+i] = float32(squashed(values[int(q*float64(len(values)-1)+0.5)] / noise))
		}
	}
	return features
}
