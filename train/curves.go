package train

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/medley/medley/progress"
)

// Point is one line of a file of curves.
type Point struct {
	Curve string  `json:"curve"`
	Step  int64   `json:"step"`
	Unit  string  `json:"unit"`
	Value float64 `json:"value"`
}

// mostPoints is about how many a curve of losses keeps.
const mostPoints = 1000

// Curves collects the losses and scores that any job reports. It appends them to a file as they
// come, where they can be watched, and where a resumed job finds them again.
type Curves struct {
	mutex  sync.Mutex
	file   *os.File
	curves [][]Point
}

// OpenCurves starts a file of curves, or goes on with it.
func OpenCurves(path string, resume bool) (*Curves, error) {
	c, earlier := &Curves{}, []byte(nil)
	if resume {
		earlier, _ = os.ReadFile(path) // without it, the curves start late
	}
	for line := range bytes.Lines(earlier) {
		if p := (Point{}); json.Unmarshal(line, &p) == nil { // a kill may have cut the last line
			c.add(p, 1)
		}
	}
	var err error
	if c.file, err = os.Create(path); err != nil {
		return nil, err
	}
	return c, c.Write(c.file)
}

// Watching returns a reporter like report, whose updates also reach the curves.
func (c *Curves) Watching(report progress.Reporter) progress.Reporter {
	watched := report
	watched.OnUpdate = func(u progress.Update) {
		c.mutex.Lock()
		if u.ScoreName != "" {
			c.note(Point{u.ScoreName, u.Done, u.Unit, u.Score}, 1)
		} else if u.Loss != 0 {
			c.note(Point{u.Stage + " loss", u.Done, u.Unit, u.Loss}, u.Total/mostPoints+1)
		}
		c.mutex.Unlock()
		report.Update(u)
	}
	return watched
}

func (c *Curves) note(p Point, stride int64) {
	if !math.IsNaN(p.Value) && !math.IsInf(p.Value, 0) && c.add(p, stride) {
		_ = json.NewEncoder(c.file).Encode(p) // a full disk must not end the training
	}
}

// add keeps the first point in each stride of steps. A job that has gone back to a checkpoint
// replaces the points after it.
func (c *Curves) add(p Point, stride int64) (kept bool) {
	i := slices.IndexFunc(c.curves, func(curve []Point) bool { return curve[0].Curve == p.Curve })
	if i < 0 {
		i, c.curves = len(c.curves), append(c.curves, nil)
	}
	curve := c.curves[i]
	for len(curve) > 0 && curve[len(curve)-1].Step >= p.Step {
		curve = curve[:len(curve)-1]
	}
	if kept = len(curve) == 0 || curve[len(curve)-1].Step/stride < p.Step/stride; kept {
		curve = append(curve, p)
	}
	c.curves[i] = curve
	return kept
}

// All returns each curve's points, in the order in which the curves began.
func (c *Curves) All() [][]Point {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Clone(c.curves)
}

// Write writes every point as JSON Lines, a curve at a time.
func (c *Curves) Write(w io.Writer) error {
	for _, p := range slices.Concat(c.All()...) {
		if err := json.NewEncoder(w).Encode(p); err != nil {
			return err
		}
	}
	return nil
}

// Close closes the file.
func (c *Curves) Close() error { return c.file.Close() }
