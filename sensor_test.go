package medley

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/models/sensor"
)

// writeBeats writes a WFDB record of 12 beats, a second apart, and returns its header. Every third
// beat is ventricular, and points down in lead II. The other leads are flat.
func writeBeats(t *testing.T, rate int, leads ...string) string {
	const beats, normal, ventricular = 12, 1, 5
	header := fmt.Sprintf("r %d %d %d\n", len(leads), rate, (beats+1)*rate)
	for _, lead := range leads {
		header += "r.dat 16 200/mV 16 0 0 0 0 " + lead + "\n"
	}
	signal, annotations := make([]int16, (beats+1)*rate*len(leads)), []uint16{}
	for beat := 1; beat <= beats; beat++ {
		code, height := normal, 200.0+float64(beat)
		if beat%3 == 0 {
			code, height = ventricular, -height
		}
		annotations = append(annotations, uint16(code<<10|rate))
		for c, lead := range leads {
			for i := -4; i <= 4 && lead == "II"; i++ {
				signal[(beat*rate+i)*len(leads)+c] = int16(height * math.Exp(-float64(i*i)/4))
			}
		}
	}
	dir := t.TempDir()
	for name, content := range map[string]any{"r.hea": []byte(header), "r.dat": signal, "r.atr": append(annotations, 0)} {
		encoded, err := binary.Append(nil, binary.LittleEndian, content)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), encoded, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "r.hea")
}

func trainedSensor(t *testing.T, data string) *Model {
	t.Helper()
	options, out := Options{Engine: engine.Options{Device: "cpu"}}, filepath.Join(t.TempDir(), "model")
	if err := Train(t.Context(), TrainOptions{Options: options, Task: sensor.Task, Data: []string{data}, Out: out}); err != nil {
		t.Fatal(err)
	}
	model, err := Load(t.Context(), out, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = model.Close() })
	return model
}

func TestSensorFindsItsLeadInOtherRecordings(t *testing.T) {
	model := trainedSensor(t, filepath.Dir(writeBeats(t, 50, "II", "V1")))
	if source := model.Sensor().TrainedOn(); source.Channels != 1 || source.Length != 45 {
		t.Errorf("the rows are %+v", source)
	}
	var out bytes.Buffer
	err := model.Predict(t.Context(), PredictOptions{Inputs: []string{writeBeats(t, 50, "V5", "II")}, Writer: &out})
	if text := out.String(); err != nil || strings.Count(text, `"N"`) != 8 || !strings.Contains(text, `r.hea@3.000","label":"V"`) {
		t.Errorf("got %s, %v", text, err)
	}
	for want, header := range map[string]string{`no lead "II"`: writeBeats(t, 50, "V5"), "at 50 Hz is expected": writeBeats(t, 100, "II")} {
		if _, err := model.Evaluate(t.Context(), EvaluateOptions{Gold: []string{header}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSensorOnPublicSeries(t *testing.T) {
	root := os.Getenv("MEDLEY_DATA")
	if root == "" {
		t.Skip("MEDLEY_DATA is not set")
	}
	for pattern, floor := range map[string]float64{
		"ucr-ecg200/ecg200_%s.tsv": 0.88, "ucr-ecgfivedays/ecgfivedays_%s.tsv": 0.98, "uea-epilepsy/epilepsy_%s.ts": 0.97,
	} {
		model := trainedSensor(t, filepath.Join(root, fmt.Sprintf(pattern, "train")))
		scores, err := model.Evaluate(t.Context(), EvaluateOptions{Gold: []string{filepath.Join(root, fmt.Sprintf(pattern, "test"))}})
		if err != nil {
			t.Fatal(err)
		}
		if accuracy := scores.(*sensor.Scores).Accuracy; accuracy < floor {
			t.Errorf("%s: the accuracy is %.4f, want %.2f", pattern, accuracy, floor)
		}
	}
}
