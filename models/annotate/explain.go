package annotate

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"

	"github.com/medley/medley/data/picture"
)

// Region is a part of an image that speaks for a label.
type Region struct {
	Kind   string  `json:"kind"`            // "region" of the tree, or "annulus"
	Frame  int     `json:"frame,omitempty"` // from 0
	Box    [4]int  `json:"box"`             // left, top, right and bottom, in the image's pixels; the ends are exclusive
	Weight float32 `json:"weight"`          // how much its words add to the label's log odds, to first order
}

// Explanation is the regions behind one label.
type Explanation struct {
	Regions []Region // the strongest first, from the frame that speaks most for the label
	// Drawing is that frame in grey, from 512 to 1,024 pixels on its longer side, with the regions
	// outlined and tinted.
	Drawing image.Image
}

// mostRegions is how many regions an explanation has at most.
const mostRegions = 8

// area is a region or an annulus, with what its words say for a label.
type area struct {
	seen   *sight
	frame  int
	radial bool
	index  int
	weight float64
}

func (a area) covers(x, y int) bool {
	if a.radial {
		return a.seen.annuli.at(x, y) == a.index
	}
	return a.seen.tree.nodes[a.index].leaves>>a.seen.tree.leafOf[y*a.seen.canvas.width+x]&1 == 1
}

// Explain returns an explanation for each of a prediction's labels. It reads the image again.
func (m *Model) Explain(p Prediction) (explanations []Explanation, err error) {
	pixels, err := p.Image.Load()
	if err != nil {
		return nil, err
	}
	frames := framesOf(pixels)
	sights := make([]*sight, len(frames))
	for i, frame := range frames {
		if sights[i], err = m.manifest.Settings.see(pixels, frame); err != nil {
			return nil, err
		}
	}
	for _, label := range p.Labels {
		id := slices.Index(m.manifest.Labels, label.Label)
		if id < 0 || p.mixture == nil {
			return nil, fmt.Errorf("the prediction for %s is not this model's", p.ID)
		}
		chosen, frame := m.strongest(sights, frames, m.pulls(p.mixture, id), p.mixture)
		var e Explanation
		for _, a := range chosen {
			e.Regions = append(e.Regions, a.region(pixels))
		}
		if e.Drawing, err = draw(pixels, frame, chosen); err != nil {
			return nil, err
		}
		explanations = append(explanations, e)
	}
	return explanations, nil
}

// pulls returns the slope of a label's log odds as the mixture moves towards each topic.
func (m *Model) pulls(mixture []float32, label int) []float64 {
	const leastShare = 1e-3
	pulls, mean, labels := make([]float64, len(mixture)), 0.0, len(m.manifest.Labels)
	for k, share := range mixture {
		weight := float64(m.link.weights[label*(len(mixture)+1)+k])
		if !m.MultiLabel() { // the weights of a softmax sum to zero over the labels
			weight *= float64(labels) / float64(labels-1)
		}
		pulls[k] = weight / (2 * math.Sqrt(max(float64(share), leastShare)))
		mean += float64(share) * pulls[k]
	}
	for k := range pulls {
		pulls[k] -= mean
	}
	return pulls
}

// strongest shares each word among the topics as the mixture does, and adds up their pulls by area.
// It keeps the areas that pull hardest, in the frame whose best ones pull hardest.
func (m *Model) strongest(sights []*sight, frames []int, pulls []float64, mixture []float32) (chosen []area, frame int) {
	most, tokens := -1.0, 0.0
	for i, seen := range sights {
		regions := len(seen.regions) / regionFeatures
		areas := make([]area, regions+len(seen.radial)/radialFeatures)
		m.vocabulary.each(description{seen.regions, seen.radial}, func(word int32, radial bool, index int) {
			a, pull, total := &areas[index], 0.0, 0.0
			if radial {
				a = &areas[regions+index]
			}
			for k, share := range mixture {
				part := float64(share) * m.topics.Probability(word, k)
				pull, total = pull+part*pulls[k], total+part
			}
			*a, tokens = area{seen, frames[i], radial, index, a.weight + pull/total}, tokens+1
		})
		slices.SortStableFunc(areas, func(a, b area) int { return cmp.Compare(b.weight, a.weight) })
		count, sum := 0, 0.0
		for ; count < min(len(areas), mostRegions) && areas[count].weight > max(areas[0].weight/3, 0); count++ {
			sum += areas[count].weight
		}
		if sum > most {
			chosen, frame, most = areas[:count], frames[i], sum
		}
	}
	for i := range chosen {
		chosen[i].weight /= tokens
	}
	return chosen, frame
}

func (a area) region(p *picture.Picture) Region {
	c, box := a.seen.canvas, image.Rectangle{}
	for y := range c.height {
		for x := range c.width {
			if a.covers(x, y) {
				box = box.Union(image.Rect(x*p.Width/c.width, y*p.Height/c.height, ((x+1)*p.Width+c.width-1)/c.width, ((y+1)*p.Height+c.height-1)/c.height))
			}
		}
	}
	r := Region{"region", a.frame, [4]int{box.Min.X, box.Min.Y, box.Max.X, box.Max.Y}, float32(a.weight)}
	if a.radial {
		r.Kind = "annulus"
	}
	return r
}

func draw(p *picture.Picture, frame int, areas []area) (image.Image, error) {
	c, err := newCanvas(p, frame, min(max(p.Width, p.Height, 512), 1024))
	if err != nil {
		return nil, err
	}
	sorted := slices.Sorted(slices.Values(c.planes[0]))
	black, white := sorted[len(sorted)/500], sorted[len(sorted)-1-len(sorted)/500]
	covering := make([]uint8, len(sorted)) // a bit for each area
	for bit, a := range areas {
		for i := range covering {
			if a.covers(i%c.width*a.seen.canvas.width/c.width, i/c.width*a.seen.canvas.height/c.height) {
				covering[i] |= 1 << bit
			}
		}
	}
	drawing := image.NewRGBA(image.Rect(0, 0, c.width, c.height))
	for i, v := range c.planes[0] {
		x, y, tint := i%c.width, i/c.width, float32(0)
		if covering[i] != 0 {
			tint = 0.25
		}
		if x > 0 && covering[i] != covering[i-1] || y > 0 && covering[i] != covering[i-c.width] {
			tint = 1
		}
		grey := (1 - tint) * 255 * min(max((v-black)/max(white-black, 1e-6), 0), 1)
		drawing.SetRGBA(x, y, color.RGBA{uint8(grey + tint*255), uint8(grey + tint*140), uint8(grey), 255})
	}
	return drawing, nil
}
