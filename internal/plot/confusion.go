package plot

import (
	"errors"
	"fmt"
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/medley/medley/data/score"
)

// Confusion draws a confusion matrix. A cell's shade is its share of its gold class, so that rare
// classes show as clearly as common ones.
func Confusion(path string, scores *score.Classes) error {
	classes := len(scores.Names)
	if classes == 0 {
		return errors.New("there is no class to draw")
	}
	p := newPanel(fmt.Sprintf("Accuracy %.4f, macro F1 %.4f, %d rows", scores.Accuracy, scores.MacroF1, scores.Rows))
	p.X.Label.Text, p.Y.Label.Text = "Predicted", "Gold"
	cell := min(max(4*vg.Inch/vg.Length(classes), 32), 20*vg.Inch/vg.Length(classes))
	var across, down plot.ConstantTicks
	var widest vg.Length
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Min, axis.Max, axis.Width, axis.Tick.Length, axis.Tick.Width = -0.5, float64(classes)-0.5, 0, 0, 0
		axis.Tick.Label.Font.Size = min(11, cell*0.8)
	}
	for i, name := range scores.Names {
		name = caption(path, name)
		across, down = append(across, plot.Tick{Value: float64(i), Label: name}), append(down, plot.Tick{Value: float64(classes - 1 - i), Label: name})
		widest = max(widest, p.X.Tick.Label.Width(name))
	}
	p.X.Tick.Marker, p.Y.Tick.Marker = across, down
	side := cell*vg.Length(classes) + vg.Inch
	height := side + 0.3*vg.Inch
	if widest > 0.9*cell {
		p.X.Tick.Label.Rotation, p.X.Tick.Label.XAlign, p.X.Tick.Label.YAlign = math.Pi/2, draw.XRight, draw.YCenter
		height += widest
	}
	p.Add(matrix{scores, min(13, cell*0.3)})
	return save(path, side+widest, height, [][]*plot.Plot{{p}})
}

type matrix struct {
	*score.Classes
	fontSize vg.Length
}

func (m matrix) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	style := p.Title.TextStyle
	style.Font.Size, style.XAlign, style.YAlign = m.fontSize, draw.XCenter, draw.YCenter
	for gold, row := range m.Confusion {
		for predicted, count := range row {
			share := float64(count) / float64(max(m.Labels[m.Names[gold]].Gold, 1))
			tint := func(full uint8) uint8 { return uint8(245 - share*float64(245-full)) }
			x, y := float64(predicted), float64(len(row)-1-gold)
			const half = 0.49
			c.SetColor(color.RGBA{tint(blue.R), tint(blue.G), tint(blue.B), 255})
			c.Fill(vg.Rectangle{Min: vg.Point{X: toX(x - half), Y: toY(y - half)}, Max: vg.Point{X: toX(x + half), Y: toY(y + half)}}.Path())
			if style.Color = color.Black; share > 0.6 {
				style.Color = color.White
			}
			if count > 0 || len(row) <= 12 {
				c.FillText(style, vg.Point{X: toX(x), Y: toY(y)}, strconv.Itoa(count))
			}
		}
	}
}
