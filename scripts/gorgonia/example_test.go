package main

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/models/pca"
)

// medley takes and gives row-major slices, which is what a dense tensor holds, so nothing is copied.
// Only a view, such as a transpose or a slice, must be materialised first.
func Example() {
	ctx := context.Background()
	device, err := engine.Open(engine.Options{Device: "cpu"})
	if err != nil {
		log.Fatal(err)
	}
	defer device.Close() //nolint:errcheck // an example

	byChannel := tensor.New(tensor.WithShape(2, 3), tensor.WithBacking([]float32{0, 3, 6, 0, 4, 8}))
	if err := byChannel.T(); err != nil {
		log.Fatal(err)
	}
	in := byChannel.Materialize().(*tensor.Dense)

	model, err := pca.Fit(ctx, device, pca.Rows[float32]{Values: in.Float32s(), Cols: in.Shape()[1]}, pca.Options{Count: 1})
	if err != nil {
		log.Fatal(err)
	}
	projector, err := pca.NewProjector(device, model)
	if err != nil {
		log.Fatal(err)
	}
	defer projector.Close()
	components, err := projector.Transform(ctx, in.Float32s())
	if err != nil {
		log.Fatal(err)
	}

	out := tensor.New(tensor.WithShape(in.Shape()[0], model.Count()), tensor.WithBacking(components))
	fmt.Printf("%v %.1f\n", out.Shape(), out.Float32s())
	// Output: (3, 1) [-5.0 0.0 5.0]
}
