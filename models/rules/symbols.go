package rules

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/medley/medley/internal/samples"
)

// The number of states that a channel has: the usual one, and the most.
const (
	DefaultLevels = 3
	MaxLevels     = 20
)

var levelNames = map[int][]string{
	2: {"low", "high"},
	3: {"low", "middle", "high"},
	4: {"very low", "low", "high", "very high"},
	5: {"very low", "low", "middle", "high", "very high"},
}

// States returns the names of a channel's states from the lowest up, such as "II low".
func States(channel string, levels int) []string {
	states := make([]string, levels)
	for level := range states {
		if names, named := levelNames[levels]; named {
			states[level] = channel + " " + names[level]
		} else {
			states[level] = fmt.Sprintf("%s level %d of %d", channel, level+1, levels)
		}
	}
	return states
}

// Segments gathers the means of a channel's runs of samples: SAX's piecewise aggregate approximation.
type Segments struct {
	// Samples is the length of a segment. It need not be whole, and below 1 samples are repeated.
	Samples float64
	// Means has a value for each segment that is complete, which is NaN if over half of it is missing.
	Means []float64

	seen, taken, present int
	sum                  float64
}

// Add takes the next sample.
func (s *Segments) Add(sample float64) {
	if s.seen, s.taken = s.seen+1, s.taken+1; !samples.Missing(sample) {
		s.sum, s.present = s.sum+sample, s.present+1
	}
	const slack = 1e-6 // for lengths that are whole but for rounding
	ended := func() bool { return float64(len(s.Means)+1)*s.Samples <= float64(s.seen)+slack }
	if !ended() {
		return
	}
	mean := math.NaN()
	if 2*s.present >= s.taken {
		mean = s.sum / float64(s.present)
	}
	for ended() {
		s.Means = append(s.Means, mean)
	}
	s.sum, s.taken, s.present = 0, 0, 0
}

// moments returns the mean and the standard deviation of the values that are present.
func moments(values []float64) (mean, deviation float64) {
	count, squares := 0.0, 0.0
	for _, v := range values {
		if !samples.Missing(v) {
			count++
			step := v - mean
			mean += step / count
			squares += step * (v - mean)
		}
	}
	return mean, math.Sqrt(ratio(squares, count))
}

// Cuts are the values at which a channel passes from each of its states to the next.
type Cuts []float64

// NewCuts returns the breakpoints of SAX (Lin, Keogh, Lonardi and Chiu, 2003): those that give
// each state an equal share of a normal distribution with the values' mean and deviation. Values
// that do not vary have none.
func NewCuts(values []float64, levels int) (cuts Cuts) {
	mean, deviation := moments(values)
	if !(deviation > 1e-12*math.Abs(mean)) || samples.Missing(deviation) {
		return nil
	}
	for level := 1; level < levels; level++ {
		cuts = append(cuts, mean+deviation*math.Sqrt2*math.Erfinv(2*float64(level)/float64(levels)-1))
	}
	return cuts
}

// Level returns the place of a value's state from 0, or -1 if it has none.
func (c Cuts) Level(value float64) int {
	if len(c) == 0 || samples.Missing(value) {
		return -1
	}
	level, onCut := slices.BinarySearch(c, value)
	if onCut {
		level++
	}
	return level
}

// mostCodes is how many different whole numbers a column may have, and still be taken for codes.
const mostCodes = 10

// AreCodes reports that a column's values are better read as they are than cut into states: there
// are at most two, or a few whole numbers that each come again.
func AreCodes(values []float64) bool {
	var codes []float64
	whole := true
	for _, v := range values {
		if !samples.Missing(v) && !slices.Contains(codes, v) {
			if codes, whole = append(codes, v), whole && v == math.Trunc(v); len(codes) > mostCodes {
				return false
			}
		}
	}
	return len(codes) <= 2 || whole && 2*len(codes) <= len(values)
}

// Code writes a value as it stands in an item's name.
func Code(value float64) string { return strconv.FormatFloat(value+0, 'f', -1, 64) }
