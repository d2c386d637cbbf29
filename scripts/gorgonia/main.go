// Command gorgonia times gorgonia on the matrix product and the GAN step of scripts/peers, and prints
// JSON lines as those do. Compare with: medley bench matmul gan
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"time"

	"gorgonia.org/tensor"
)

func normal(rows, cols int) *tensor.Dense {
	values := make([]float32, rows*cols)
	for i := range values {
		values[i] = float32(rand.NormFloat64())
	}
	return tensor.New(tensor.WithShape(rows, cols), tensor.WithBacking(values))
}

// report warms up, and prints the work over the median time of five runs.
func report(name string, work float64, unit string, run func() error) {
	seconds := make([]float64, 6)
	for i := range seconds {
		start := time.Now()
		if err := run(); err != nil {
			log.Fatal(err)
		}
		seconds[i] = time.Since(start).Seconds()
	}
	slices.Sort(seconds[1:])
	fmt.Printf(`{"case": "%s gorgonia", "rate": %.1f, "unit": %q}`+"\n", name, work/seconds[3], unit)
}

func main() {
	a, b, c := normal(1024, 768), normal(768, 3072), normal(1024, 3072)
	report("matmul 1024x3072x768", 2*1024*3072*768/1e9, "GFLOP/s", func() error {
		_, err := a.MatMul(b, tensor.WithReuse(c))
		return err
	})
	const steps = 20
	gan := newGAN()
	report("gmm-gan batch 60", steps, "steps/s", func() (err error) {
		for i := 0; i < steps && err == nil; i++ {
			err = gan.step()
		}
		return err
	})
}
