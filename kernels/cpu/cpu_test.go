package cpu

import (
	"fmt"
	"testing"

	"github.com/medley/medley/kernels/kerneltest"
)

func open(t testing.TB, options Options) *Device {
	t.Helper()
	device, err := Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = device.Close() })
	return device
}

func TestCases(t *testing.T) {
	for _, instructions := range InstructionSets() {
		for _, threads := range []int{1, 3} {
			t.Run(fmt.Sprint(instructions, " on ", threads), func(t *testing.T) {
				device := open(t, Options{Threads: threads, Instructions: instructions})
				for _, c := range kerneltest.Cases() {
					if err := c.Verify(device); err != nil {
						t.Errorf("%s: %v", c.Name, err)
					}
				}
			})
		}
	}
}

func BenchmarkCases(b *testing.B) {
	for _, c := range kerneltest.Large(1120) {
		b.Run(c.Name, func(b *testing.B) {
			timing, err := c.Time(open(b, Options{}), b.N)
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(timing.Seconds*1e9, "ns/op")
			b.ReportMetric(float64(timing.Bytes)/timing.Seconds/1e9, "GB/s")
			b.ReportMetric(float64(timing.Flops)/timing.Seconds/1e9, "GFLOP/s")
		})
	}
}
