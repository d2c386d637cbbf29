package medley

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/medley/medley/data/manifest"
	"github.com/medley/medley/data/output"
	"github.com/medley/medley/internal/plot"
	"github.com/medley/medley/train"
)

// Any task's model may have these files too. Nothing reads them back.
const curvesFile, summaryFile = "curves.jsonl", "training.html"

// watchCurves has the job's reports kept as curves in the work space, until stop.
func (j *trainingJob) watchCurves() (stop func(), err error) {
	path := j.folder.Work(curvesFile)
	if j.curves, err = train.OpenCurves(path, j.Resume); err != nil {
		return nil, err
	}
	j.Report = j.curves.Watching(j.Report)
	return func() {
		_ = j.curves.Close()
		if _, err := os.Stat(j.checkpoints.Path); err != nil {
			_ = os.Remove(path) // there is nothing to resume
		}
	}, nil
}

// summarize adds the curves and their page to a saved model, if its training had any.
func (j *trainingJob) summarize(dir string) error {
	var curves []plot.Curve
	facts := map[string]string{"seed": fmt.Sprint(j.Seed)}
	for _, points := range j.curves.All() {
		last := points[len(points)-1]
		curve := plot.Curve{Name: last.Curve, Unit: last.Unit}
		for _, p := range points {
			curve.Steps, curve.Values = append(curve.Steps, float64(p.Step)), append(curve.Values, p.Value)
		}
		curves = append(curves, curve)
		facts["last "+last.Curve] = fmt.Sprintf("%.4g, after %d %s", last.Value, last.Step, last.Unit)
	}
	if curves == nil {
		return nil
	}
	saved, err := manifest.Read[struct{}](dir)
	for name, score := range saved.Scores {
		facts["the saved model's "+name] = fmt.Sprintf("%.4g", score)
	}
	return cmp.Or(err, output.WriteFile(filepath.Join(dir, curvesFile), j.curves.Write),
		output.WriteFile(filepath.Join(dir, summaryFile), func(w io.Writer) error {
			return plot.Summary(w, "medley train "+j.Task, facts, curves)
		}))
}
