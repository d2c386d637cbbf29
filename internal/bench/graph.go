package bench

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strconv"

	"github.com/medley/medley/data/graph"
	"github.com/medley/medley/models/kge"
)

// timeEmbeddings trains on random triples at FB15k-237's size, with one negative each and a margin
// loss as the peer does. Every step draws another batch.
func timeEmbeddings(ctx context.Context, s *timer) error {
	const batch = 4096
	size := sized(s, [4]int{4200, 300, 3, 8}, [4]int{272_115, 14_541, 237, 128}, [4]int{272_115, 14_541, 237, 128})
	random, steps := rand.New(rand.NewPCG(0, 0)), sized(s, 1, 20, 1024)
	name := func(limit int) string { return strconv.Itoa(random.IntN(limit)) }
	var facts kge.Facts
	for range size[0] {
		facts.Add(graph.Triple{Head: name(size[1]), Relation: name(size[2]), Tail: name(size[1])})
	}
	for _, arch := range []string{"transe", "transh", "transr"} {
		// The rate is too low to learn the triples by heart, which would leave some without a gradient.
		stepper, err := kge.NewStepper(s.device, &facts, kge.Settings{
			Arch: arch, Width: size[3], Distance: "l2", Loss: "margin", Margin: 1, Negatives: 1, BatchSize: batch, LearningRate: 1e-5, Epochs: 1000,
		})
		if err != nil {
			return err
		}
		err = s.measure(ctx, arch+" batch 4096", float64(steps*batch), "triples/s", func() error { return cmp.Or(stepper.Advance(steps), stepper.Drain()) })
		if stepper.Close(); err != nil {
			return err
		}
	}
	return nil
}
