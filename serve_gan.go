package medley

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/medley/medley/data/input"
	"github.com/medley/medley/infer/serve"
	"github.com/medley/medley/models/gmmgan"
)

// A request for synthetic rows may ask for this many values.
const mostSampledValues = 100_000

// sampler is how a GAN is served, since it predicts nothing: a record asks for rows.
type sampler struct{ ganModel }

type sampleRequest struct {
	Rows  int
	Label string
	Seed  uint64
}

func (s sampler) mostRows() int { return max(mostSampledValues/s.TrainedOn().Schema.Width(), 1) }

func (s sampler) describe() *serve.Model {
	return &serve.Model{
		Input: objectOf(schema{
			"rows": schema{"type": "integer", "minimum": 1, "maximum": s.mostRows()}, "seed?": integerSchema,
			"label?": schema{"enum": s.Labels(), "description": "Without one, the classes have their shares of the training rows"},
		}),
		Output: objectOf(schema{
			"columns?": listOf(stringSchema), "synthetic": listOf(objectOf(schema{"label?": stringSchema, "values": listOf(schema{})})),
		}),
		Example: []byte(`{"rows":1,"seed":7}`), BytesPerToken: 1, MostRecords: 1,
	}
}

func (s sampler) parse(line input.Line) (request sampleRequest, err error) {
	switch {
	case json.Unmarshal([]byte(line.Text), &request) != nil || request.Rows < 1 || request.Rows > s.mostRows():
		err = line.Errorf(`a request has "rows", from 1 to %d, and may have a "label" and a "seed"`, s.mostRows())
	case request.Label != "" && !slices.Contains(s.Labels(), request.Label):
		err = line.Errorf("the model was not trained on that class")
	}
	return request, err
}

func (s sampler) predict(ctx context.Context, job *predictionJob) error {
	type row struct {
		Label  string `json:"label,omitempty"`
		Values []any  `json:"values"`
	}
	for request, err := range parseRequests(job.requests, s.parse) {
		result := struct {
			Columns   []string `json:"columns,omitempty"`
			Synthetic []row    `json:"synthetic"`
		}{Columns: s.TrainedOn().Schema.Columns}
		if err == nil {
			counts := map[string]int{request.Label: request.Rows}
			if request.Label == "" {
				counts = s.Like(request.Rows)
			}
			var rows []gmmgan.Row
			rows, err = s.Rows(ctx, gmmgan.Request{Counts: counts, Seed: request.Seed})
			for _, r := range rows {
				result.Synthetic = append(result.Synthetic, row{r.Label, s.cells(r)})
			}
		}
		if err := job.settle(err, func() error { return json.NewEncoder(job.out).Encode(result) }); err != nil {
			return err
		}
	}
	return nil
}

// cells gives a category by its text, and a missing value as null.
func (s sampler) cells(row gmmgan.Row) []any {
	cells := make([]any, len(row.Values))
	for i, value := range row.Values {
		switch texts := s.TrainedOn().Schema.Categories[i]; {
		case math.IsNaN(value):
		case texts != nil:
			cells[i] = texts[int(value)]
		default:
			cells[i] = value
		}
	}
	return cells
}
