package bench

import (
	"context"
	"math/rand/v2"
	"strconv"

	"github.com/medley/medley/data/table"
	"github.com/medley/medley/models/gmmgan"
)

// timeGAN times whole trainings, with their setting up but not the calibration that follows.
// Beyond the peer's work, a step draws its batch, and every fourth has a gradient penalty and
// averages the generator.
func timeGAN(ctx context.Context, s *timer) error {
	const features, classes = 140, 5
	random, rows := rand.New(rand.NewPCG(0, 0)), make([]gmmgan.Row, 60)
	for i := range rows {
		rows[i].Label = strconv.Itoa(i % classes)
		for range features {
			rows[i].Values = append(rows[i].Values, random.NormFloat64())
		}
	}
	source := gmmgan.Source{Schema: table.Schema{Channels: 1, Length: features, Series: true}}
	options := gmmgan.Options{Steps: sized(s, 20, 500, 10_000), BatchSize: sized(s, 2, 60, 60), Without: []gmmgan.Part{gmmgan.Calibration}}
	return s.measure(ctx, "gmm-gan batch 60", float64(options.Steps), "steps/s", func() error {
		model, err := gmmgan.Train(ctx, s.device, source, rows, options)
		if err == nil {
			model.Close()
		}
		return err
	})
}
