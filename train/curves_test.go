package train

import (
	"bytes"
	"math"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/medley/medley/progress"
)

func TestCurvesOfAResumedJobEqualThoseOfAnUnbrokenOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "curves.jsonl")
	rapid.Check(t, func(t *rapid.T) {
		total := rapid.Int64Range(2, 3500).Draw(t, "steps")
		run := func(from, to int64) []byte {
			curves, err := OpenCurves(path, from > 0)
			if err != nil {
				t.Fatal(err)
			}
			defer curves.Close() //nolint:errcheck // the next run reads it
			report := curves.Watching(progress.Reporter{})
			for step := from + 1; step <= to; step++ {
				update := progress.Update{Stage: "training", Done: step, Total: total, Loss: 1 / float64(step-7)}
				if report.Update(update); step%100 == 0 {
					update.ScoreName, update.Score = "dev F1", math.Sqrt(float64(step))
					report.Update(update)
				}
			}
			if all := curves.All(); len(all[0]) > mostPoints+1 || to >= 100 && len(all[1]) != int(to/100) {
				t.Fatalf("the curves have %d and %d points", len(all[0]), len(all[len(all)-1]))
			}
			var text bytes.Buffer
			if err := curves.Write(&text); err != nil {
				t.Fatal(err)
			}
			return text.Bytes()
		}
		want, killed := run(0, total), rapid.Int64Range(1, total-1).Draw(t, "killed")
		run(0, killed)
		if got := run(rapid.Int64Range(1, killed).Draw(t, "saved"), total); !bytes.Equal(got, want) {
			t.Fatal("the curves differ")
		}
	})
}
