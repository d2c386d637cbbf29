package plot

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

func isFinite(x float32) bool { return math.Abs(float64(x)) <= math.MaxFloat32 }

// Images draws a grey image before and after denoising, on one scale of brightness, and their
// difference on a scale of its own. The planes are in rows from the top.
func Images(path string, width, height int, before, after []float32) error {
	if width <= 0 || height <= 0 || len(before) != width*height || len(after) != len(before) {
		return fmt.Errorf("cannot draw planes of %d and %d values as %d x %d images", len(before), len(after), width, height)
	}
	removed := make([]float32, len(before))
	for i := range removed {
		removed[i] = before[i] - after[i]
	}
	low, high := extent(before)
	least, most := extent(removed)
	reach := max(-least, most, 0)
	panel := func(title string, plane []float32, low, high float64) *plot.Plot {
		p := newPanel(title)
		p.HideAxes()
		p.Add(picture{shade(plane, width, height, low, high)})
		return p
	}
	const side = 4 * vg.Inch
	return save(path, 3*side+40, side*vg.Length(min(max(float64(height)/float64(width), 0.25), 2))+44, [][]*plot.Plot{{
		panel("Before", before, low, high), panel("After", after, low, high),
		panel(fmt.Sprintf("Removed (within %.3g of 0)", reach), removed, -reach, reach),
	}})
}

func extent(values []float32) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, value := range values {
		if isFinite(value) {
			low, high = min(low, float64(value)), max(high, float64(value))
		}
	}
	return low, high
}

// shade repeats the pixels of a small image, since scaling would blur it and hide the noise.
func shade(plane []float32, width, height int, low, high float64) *image.Gray {
	zoom := max(8*dotsPerInch/max(width, height), 1)
	shaded := image.NewGray(image.Rect(0, 0, width*zoom, height*zoom))
	for i := range shaded.Pix {
		level := 0.5
		if value := plane[i/shaded.Stride/zoom*width+i%shaded.Stride/zoom]; isFinite(value) && high > low {
			level = min(max((float64(value)-low)/(high-low), 0), 1)
		}
		shaded.Pix[i] = uint8(math.Round(255 * level))
	}
	return shaded
}

// picture fills as much of a panel as it can with square pixels.
type picture struct{ *image.Gray }

func (p picture) Plot(c draw.Canvas, _ *plot.Plot) {
	size := vg.Point{X: vg.Length(p.Rect.Dx()), Y: vg.Length(p.Rect.Dy())}
	half := size.Scale(min(c.Size().X/size.X, c.Size().Y/size.Y) / 2)
	c.DrawImage(vg.Rectangle{Min: c.Center().Sub(half), Max: c.Center().Add(half)}, p.Gray)
}

// Channel is a stretch of one signal. NaN leaves a gap.
type Channel struct {
	Name, Unit    string
	Rate          float64 // samples a second; 0 if it is not known
	Start         float64 // the time of the first sample
	Before, After []float32
}

// MaxChannels is how many channels [Signals] draws.
const MaxChannels = 12

// Signals draws each channel after denoising over the same channel before.
func Signals(path string, channels []Channel) error {
	if len(channels) == 0 {
		return errors.New("there is no channel to draw")
	}
	var panels [][]*plot.Plot
	for i, channel := range channels[:min(len(channels), MaxChannels)] {
		p := newPanel("")
		if p.Y.Label.Text = caption(path, channel.Name); channel.Unit != "" {
			p.Y.Label.Text += " (" + caption(path, channel.Unit) + ")"
		}
		if i == min(len(channels), MaxChannels)-1 {
			if p.X.Label.Text = "Sample"; channel.Rate > 0 {
				p.X.Label.Text = "Time (s)"
			}
		}
		p.X.Min, p.X.Max = channel.time(0), channel.time(len(channel.Before))
		channel.trace(p, channel.Before, grey)
		channel.trace(p, channel.After, blue)
		panels = append(panels, []*plot.Plot{p})
	}
	top := &panels[0][0].Title
	if top.Text = "Before (grey) and after (blue)"; len(channels) > MaxChannels {
		top.Text += fmt.Sprintf(", the first %d of %d channels", MaxChannels, len(channels))
	}
	return save(path, 11*vg.Inch, vg.Length(len(panels))*1.7*vg.Inch+vg.Inch, panels)
}

func (c Channel) time(sample int) float64 { return c.Start + float64(sample)/cmp.Or(c.Rate, 1) }

// trace keeps only the lowest and highest of samples that fall on one dot, so that no peak is lost.
func (c Channel) trace(p *plot.Plot, samples []float32, colour color.Color) {
	const dots = 2000
	var points plotter.XYs
	finish := func() {
		if len(points) > 0 {
			p.Add(&plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: colour, Width: 0.7}})
		}
		points = nil
	}
	for first, stride := 0, len(samples)/dots+1; first < len(samples); first += stride {
		low, high := extent(samples[first:min(first+stride, len(samples))])
		switch x := c.time(first); {
		case low > high:
			finish()
		case low == high:
			points = append(points, plotter.XY{X: x, Y: low})
		case samples[first] > samples[min(first+stride, len(samples))-1]:
			points = append(points, plotter.XY{X: x, Y: high}, plotter.XY{X: x, Y: low})
		default:
			points = append(points, plotter.XY{X: x, Y: low}, plotter.XY{X: x, Y: high})
		}
	}
	finish()
}
