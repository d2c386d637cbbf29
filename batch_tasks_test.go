package medley

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/engine/enginetest"
)

// taskTrial is a tiny model of one task, with input for it as a file and as a request.
type taskTrial struct {
	model, input string
	request      string // the input's first record
	extensions   []string
}

func repeatLines(count int, line func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

func taskTrials(t *testing.T) map[string]taskTrial {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(5, 6))
	put := func(name, content string) string { return putFile(t, filepath.Join(dir, name), content) }
	trained := func(options TrainOptions, task, data string) string {
		options.Task, options.Data, options.Out, options.Engine.Device = task, []string{data}, filepath.Join(dir, task), "cpu"
		if err := Train(t.Context(), options); err != nil {
			t.Fatal(err)
		}
		return options.Out
	}
	rows := func(count int) string {
		return "label,pulse,fever\n0,1.5,2\n" + repeatLines(count, func(i int) string {
			return fmt.Sprintf("%d,%.3f,%.3f", i%2, float64(i%2)+random.Float64(), random.Float64())
		})
	}
	pair := func(i int) string {
		return fmt.Sprintf(`{"id":%d,"text":"aspirin for asthma%s","entities":[{"label":"Drug","spans":[[0,7]]},{"label":"Disease","spans":[[12,18]]}],`+
			`"relations":[{"label":"treats","head":"T1","tail":"T2"}]}`, i, strings.Repeat(" and no rash", i%4))
	}
	query := func(i int) string {
		return []string{"metformin\ttreats\t?", "?\ttreats\tdiabetes", "Zorblat\tis_a\t?"}[i%3]
	}
	const note = `{"id":"first","text":"kidney disease and asthma"}`
	notes, table, manyRows := put("notes.jsonl", note+"\n"+mixedNotes(600)), put("few.csv", rows(40)), put("many.csv", rows(900))
	labelled, jsonl := TrainOptions{Reading: Reading{Label: "label"}}, []string{".jsonl"}
	row := `{"values":{"fever":2,"pulse":1.5}}`
	var firstImage []byte
	for i := range 24 {
		picture, file := image.NewGray(image.Rect(0, 0, 16, 16)), bytes.Buffer{}
		for at := range picture.Pix {
			picture.Pix[at] = uint8(random.IntN(64) + at>>(i%2*4)%4*60)
		}
		_ = png.Encode(&file, picture)
		if put(fmt.Sprintf("pictures/%d/%02d.png", i%2, i), file.String()); i == 0 {
			firstImage = file.Bytes()
		}
	}
	pictures := filepath.Join(dir, "pictures")
	return map[string]taskTrial{
		"image": {
			trained(TrainOptions{Image: ImageOptions{Topics: 2, Words: 8}}, "image", pictures), pictures,
			fmt.Sprintf(`{"image":%q}`, base64.StdEncoding.EncodeToString(firstImage)), jsonl,
		},
		"ner":    {tinyTagger, notes, note, nil}, // as another test has shown
		"pca":    {trained(labelled, "pca", table), manyRows, row, []string{".jsonl", ".csv"}},
		"sensor": {trained(labelled, "sensor", table), manyRows, row, []string{".jsonl", ".csv"}},
		"gan":    {trained(TrainOptions{GAN: GANOptions{Steps: 5}}, "gan", table), "", `{"rows":3,"label":"1"}`, nil},
		"relation": {
			trained(TrainOptions{Relation: RelationOptions{Epochs: 1}}, "relation", put("few.jsonl", repeatLines(10, pair))),
			put("pairs.jsonl", repeatLines(300, pair)), pair(0), jsonl,
		},
		"graph":  {"models/kge/testdata/model", put("queries.tsv", repeatLines(15000, query)), `{"head":"metformin","relation":"treats"}`, jsonl},
		"report": {"models/report/testdata/model", notes, note, jsonl},
		"search": {"models/search/testdata/index", notes, note, jsonl},
		"topics": {trained(TrainOptions{}, "topics", put("few.txt", "kidney disease\nasthma rash\n")), notes, note, jsonl},
	}
}

func TestEveryTaskResumesShardsAndServes(t *testing.T) {
	trials := taskTrials(t)
	var models []string
	for _, task := range Tasks() {
		if trial, ok := trials[task]; ok {
			models = append(models, trial.model)
		} else {
			t.Errorf("the task %s has no trial", task)
		}
	}
	enginetest.Each(t, func(t *testing.T, device *engine.Device) {
		if device.Info().Name != "cpu" && os.Getenv("CUDASIM") != "" {
			t.Skip("it would take minutes in the simulator")
		}
		for task, trial := range trials {
			for _, extension := range trial.extensions {
				t.Run(task+extension, func(t *testing.T) {
					checkSameBytes(t, device, trial.model, PredictOptions{Inputs: []string{trial.input}}, extension)
				})
			}
		}
	})

	url := startServer(t, ServeOptions{Models: models})
	var api any
	if _, document := ask(t, url+"/openapi.json", ""); json.Unmarshal([]byte(document), &api) != nil {
		t.Fatal(document)
	}
	for task, trial := range trials {
		path := "/predict/" + servedNames(models)[slices.Index(models, trial.model)]
		status, answer := ask(t, url+path, trial.request)
		var got, want map[string]any
		if err := json.Unmarshal([]byte(answer), &got); err != nil || status != 200 {
			t.Errorf("%s: %d %s", task, status, answer)
			continue
		}
		forms := dig(api, "paths", path, "post", "responses", "200", "content", "application/json", "schema", "oneOf").([]any)
		if fault := misfit(got, forms[0]); fault != "" {
			t.Errorf("%s: the OpenAPI document is wrong about %s in %s", task, fault, answer)
		}
		if status, answer := ask(t, url+path, `{"Zorblat":"Zorblat"}`); status != 422 || strings.Contains(answer, "Zorblat") {
			t.Errorf("%s: a bad record gave %d %s", task, status, answer)
		}
		if trial.input == "" {
			continue
		}
		var written bytes.Buffer
		m, _ := loadOn(t, enginetest.CPU(t), trial.model, 1)
		predictToEnd(t, m, PredictOptions{Inputs: []string{trial.input}, Writer: &written})
		_ = json.NewDecoder(&written).Decode(&want)
		for field, value := range got {
			if field != "id" && fmt.Sprint(value) != fmt.Sprint(want[field]) {
				t.Errorf("%s: the server's %s is %v, and predict's is %v", task, field, value, want[field])
			}
		}
	}

	url = startServer(t, ServeOptions{Models: []string{trials["relation"].model, tinyTagger}})
	if _, answer := ask(t, url+"/predict", `{"text":"aspirin for asthma"}`); !strings.Contains(answer, `"relations":[{"label":"treats"`) {
		t.Errorf("a tagger and a relation model gave %s", answer)
	}
}

func dig(value any, names ...string) any {
	for _, name := range names {
		fields, _ := value.(map[string]any)
		value = fields[name]
	}
	return value
}

// misfit names a field that a value has and its schema lacks, or the reverse.
func misfit(value, shape any) string {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if fault := misfit(item, dig(shape, "items")); fault != "" {
				return fault
			}
		}
	case map[string]any:
		required, _ := dig(shape, "required").([]any)
		if i := slices.IndexFunc(required, func(name any) bool { return value[name.(string)] == nil }); i >= 0 {
			return fmt.Sprint(required[i])
		}
		for name, field := range value {
			if dig(shape, "additionalProperties") != nil {
				break
			}
			if property := dig(shape, "properties", name); property == nil || misfit(field, property) != "" {
				return name
			}
		}
	}
	return ""
}
