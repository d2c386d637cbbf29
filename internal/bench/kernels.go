package bench

import (
	"cmp"
	"context"
	"fmt"

	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/kerneltest"
)

func (s *timer) timeCase(c kerneltest.Case) (timing kerneltest.Timing, err error) {
	err = s.device.Exclusive(func(device kernels.Device) error {
		timing, err = c.Time(device, sized(s, 1, 5, 50))
		return err
	})
	return timing, err
}

// timeProduct is a linear layer, with its weights packed anew each time.
func timeProduct(_ context.Context, s *timer) error {
	rows, cols, depth := sized(s, 16, 1024, 8192), 3072, 768
	timing, err := s.timeCase(kerneltest.Product(rows, cols, depth))
	if err == nil {
		s.emit(Result{fmt.Sprintf("matmul %dx%dx%d", rows, cols, depth), float64(timing.Flops) / timing.Seconds / 1e9, "GFLOP/s"})
	}
	return err
}

// timeKernels gives each kernel's forward and backward passes together, at batch 32 and 256.
func timeKernels(ctx context.Context, s *timer) error {
	for _, tokens := range sized(s, []int{16}, []int{1152}, []int{1152, 9216}) {
		for _, c := range kerneltest.Large(tokens) {
			timing, err := s.timeCase(c)
			if err = cmp.Or(err, context.Cause(ctx)); err != nil {
				return err
			}
			result := Result{c.Name, float64(timing.Bytes) / timing.Seconds / 1e9, "GB/s"}
			if timing.Flops > 0 {
				result.Rate, result.Unit = float64(timing.Flops)/timing.Seconds/1e9, "GFLOP/s"
			}
			result.Case += fmt.Sprintf(" (%.0f us)", timing.Seconds*1e6)
			s.emit(result)
		}
	}
	return nil
}
