// Package enginetest opens devices for tests. They run in a checking mode, in which memory that a
// step has not written holds NaN.
package enginetest

import (
	"cmp"
	"errors"
	"os"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels/cuda"
)

// Open returns a device that closes with the test, which fails if it leaves an array behind.
// The test is skipped if it asks for a GPU and there is none.
func Open(t testing.TB, options engine.Options) *engine.Device {
	t.Helper()
	device, err := engine.Open(options)
	if errors.Is(err, cuda.ErrNoGPU) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		device.Trim()
		if left := device.Allocated(); left != 0 && !t.Failed() {
			t.Errorf("%d bytes were never freed", left)
		}
		if err := device.Close(); err != nil {
			t.Error(err)
		}
	})
	return device
}

// CPU returns the processor.
func CPU(t testing.TB) *engine.Device {
	t.Helper()
	return Open(t, engine.Options{Device: "cpu", Check: engine.CheckPoison})
}

// Each runs a subtest on the CPU, and on a GPU in float32 and in its default precision.
func Each(t *testing.T, test func(t *testing.T, device *engine.Device)) {
	t.Helper()
	for _, options := range []engine.Options{
		{Device: "cpu", Check: engine.CheckPoison},
		{Device: "cuda", Precision: "fp32", Check: engine.CheckSeparate},
		{Device: "cuda", Check: engine.CheckPoison},
	} {
		t.Run(options.Device+"-"+cmp.Or(options.Precision, "auto"), func(t *testing.T) { test(t, Open(t, options)) })
	}
}

// DriverCount returns how often this process has done something, such as "host waits", "allocations"
// or "kernel launches". Only a simulated driver keeps count; with any other, ok is false.
func DriverCount(what string) (count int, ok bool) {
	if os.Getenv("CUDASIM") == "" {
		return 0, false
	}
	driver, err := purego.Dlopen("libcuda.so.1", purego.RTLD_LAZY)
	if err != nil {
		return 0, false
	}
	var counter func(row string, column int32) uint64
	purego.RegisterLibFunc(&counter, driver, "cudasimCounter")
	return int(counter(what, 0)), true
}
