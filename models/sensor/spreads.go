package sensor

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/medley/medley/data/table"
)

// spreadSlack is how many times a spread may be above or below all of those in training. It lies
// halfway, in ratio, to the thousand that parts one unit from the next.
const spreadSlack = 30

// spreadRange is what the training rows had in a channel, or in all of a table's columns together.
type spreadRange struct {
	Least float64 `json:"least"` // above zero
	Most  float64 `json:"most"`
	Flat  bool    `json:"flat,omitempty"` // some had none
}

// spreads returns the deviation of each channel. For a table it returns one figure: the root mean
// square of the values, each over that of its column. A figure that says nothing is NaN.
func (s scaling) spreads(row Row) (spreads []float64) {
	const fewestSamples = 4
	if s.Kind == table.Features {
		return []float64{s.tableSpread(row)}
	}
	length := s.Source.Length
	present := make([]float64, 0, length)
	for c := range s.Source.Channels {
		present = present[:0]
		flat := true
		for _, v := range row.Values[c*length:][:length] {
			if !math.IsNaN(v) {
				present = append(present, v)
				flat = flat && v == present[0]
			}
		}
		switch {
		case len(present) < fewestSamples || s.scales[c] == 0:
			spreads = append(spreads, math.NaN())
		case flat:
			spreads = append(spreads, 0)
		default:
			spreads = append(spreads, stat.PopStdDev(present, nil))
		}
	}
	return spreads
}

func (s scaling) tableSpread(row Row) float64 {
	var squares, count float64
	for j, v := range row.Values {
		if mean, scale := float64(s.offsets[j]), float64(s.scales[j]); scale > 0 && !math.IsNaN(v) {
			squares, count = squares+v*v/(mean*mean+scale*scale), count+1
		}
	}
	return math.Sqrt(squares / count)
}

func (s scaling) spreadRanges(rows []Row) (ranges []spreadRange) {
	for _, row := range rows {
		for c, spread := range s.spreads(row) {
			if c == len(ranges) {
				ranges = append(ranges, spreadRange{})
			}
			r := &ranges[c]
			if r.Flat = r.Flat || spread == 0; spread > 0 {
				if r.Most = max(r.Most, spread); r.Least == 0 || spread < r.Least {
					r.Least = spread
				}
			}
		}
	}
	return ranges
}

// checkSpread refuses a row that is so unlike the training rows in size that its class would be a
// confident guess.
func (s scaling) checkSpread(row Row) error {
	for c, spread := range s.spreads(row) {
		if c >= len(s.Spreads) || s.Spreads[c].Most == 0 {
			continue
		}
		r := s.Spreads[c]
		large, small := spread > r.Most*spreadSlack, spread < r.Least/spreadSlack && (spread > 0 || !r.Flat)
		switch {
		case !large && !small:
		case s.Kind == table.Features && large:
			return row.Errorf("its values are over %d times as large as any training row's: check their units", spreadSlack)
		case s.Kind == table.Features && s.oddlySmall(row):
			return row.Errorf("its values are over %d times as small as any training row's: check their units", spreadSlack)
		case s.Kind == table.Features:
		case large:
			return row.Errorf("%s varies over %d times as much as in any training row: check its unit", s.channelName(c), spreadSlack)
		case spread == 0:
			return row.Errorf("%s is flat, as in no training row: if a lead was off, make its samples NaN", s.channelName(c))
		default:
			return row.Errorf("%s varies under 1/%d as much as in any training row: check its unit, and that the lead was on", s.channelName(c), spreadSlack)
		}
	}
	return nil
}

// oddlySmall is false of a table's row that can be small by chance: it is mostly zeros, as with
// counts or flags, or very short, and each value is usual for its column.
func (s scaling) oddlySmall(row Row) bool {
	const fewestValues = 3
	values := 0
	for j, v := range row.Values {
		if math.Abs(s.standard(j, v)) > farthestColumn {
			return true
		}
		if math.Abs(v) > 0 && s.scales[j] > 0 {
			values++
		}
	}
	return values >= fewestValues
}

func (s *settings) channelName(c int) string {
	if s.Source.Channels == 1 {
		return "the signal"
	}
	return fmt.Sprint("channel ", c+1)
}
