package cuda

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cuda/internal/nvidia"
	"github.com/medley/medley/kernels/kerneltest"
)

func open(t testing.TB, precision kernels.DType) *Device {
	t.Helper()
	device, err := Open(Options{Precision: precision})
	if errors.Is(err, ErrNoGPU) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := device.Close(); err != nil {
			t.Error(err)
		}
	})
	return device
}

func TestCases(t *testing.T) {
	precisions := []kernels.DType{kernels.F32}
	if open(t, 0).Info().Compute == kernels.BF16 {
		precisions = append(precisions, kernels.BF16)
	}
	for _, precision := range precisions {
		t.Run(precision.String(), func(t *testing.T) {
			t.Parallel()
			device := open(t, precision)
			for _, c := range kerneltest.Cases() {
				if err := c.Verify(device); err != nil {
					t.Errorf("%s: %v", c.Name, err)
				}
			}
		})
	}
}

// A spilled register or an array in local memory would pass every other test, and be slow.
func TestBertKernelsKeepTheirValuesInRegisters(t *testing.T) {
	compiler := open(t, 0).compiler
	row := kernels.Tensor{DType: kernels.BF16, Cols: 768}
	spills := regexp.MustCompile(`[1-9]\d* bytes (spill|stack frame)`)
	for _, m := range []module{
		attentionModule(kernels.BF16, 64), attentionModule(kernels.BF16, 32), normModule(row),
		{"elementwise.cu", "T=bf16 V=8"}, {"training.cu", "T=bf16"}, {file: "sums.cu"},
	} {
		_, log, err := compiler.Compile(m.source(), embedded("*.cuh"), append(compilerOptions(90), "--ptxas-options=-v"))
		if t.Logf("%v\n%s", m, log); err != nil || spills.MatchString(log) {
			t.Errorf("%v does not compile, or uses local memory: %v", m, err)
		}
	}
}

func TestTuningRunsAndFreesItsOperands(t *testing.T) {
	d := open(t, 0)
	layout := func(rows, cols int) nvidia.Layout {
		return layoutOf(kernels.Tensor{DType: d.info.Compute, Rows: rows, Cols: cols})
	}
	problem := nvidia.Problem{A: layout(32, 24), B: layout(40, 24), D: layout(40, 32), TransposeA: true, Epilogue: nvidia.EpilogueBias}
	err := d.do(func() error {
		first, err := d.algorithm(problem, d.workspace)
		if err != nil {
			return err
		}
		var free [2]int // the first round also loads a module
		for i := 0; i < len(free) && err == nil; i++ {
			_, err = d.fastest(problem, []nvidia.Algorithm{first, first})
			free[i], _ = d.driver.FreeMemory()
		}
		if os.Getenv("CUDASIM") != "" && free[0] != free[1] {
			t.Errorf("tuning kept %d bytes", free[0]-free[1])
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestChecksumSeesOneChangedBit(t *testing.T) {
	d := open(t, kernels.F32)
	layout, address := nvidia.Layout{Rows: 100, Cols: 7}, d.workspace+kernels.Alignment
	values := bytes.Repeat([]byte{0, 0, 0x80, 0x3f}, 700)
	var sums []uint64
	for _, low := range []byte{0, 0, 1} {
		values[4*333] = low
		err := d.do(func() error {
			err := d.write(address, values, len(values))
			sum, sumErr := d.checksum(layout, address)
			sums = append(sums, sum)
			return errors.Join(err, sumErr)
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if sums[0] != sums[1] || sums[1] == sums[2] {
		t.Errorf("checksums are %x; want the last alone to differ", sums)
	}
}

func TestR27CallsFromManyGoroutinesFindTheContext(t *testing.T) {
	device := open(t, 0)
	var group sync.WaitGroup
	for range 32 {
		group.Go(func() {
			memory, err := device.Alloc(1 << 10)
			if err != nil {
				t.Error(err)
				return
			}
			defer memory.Free()
			x := kernels.Tensor{Buffer: &kernels.Buffer{Memory: memory}, DType: kernels.F32, Rows: 1, Cols: 4}
			program, err := device.Record(func(r kernels.Recorder) { r.Clear(kernels.Clear{Out: x}) })
			staging, stageErr := device.Stage(x.Size())
			if err != nil || stageErr != nil {
				t.Error(err, stageErr)
				return
			}
			defer program.Free()
			defer staging.Free()
			if err := errors.Join(staging.Launch(program, kernels.Tensor{}, x), staging.Wait()); err != nil || !bytes.Equal(staging.Bytes(), make([]byte, 16)) {
				t.Errorf("got %v, %v; want zeros", staging.Bytes(), err)
			}
		})
	}
	group.Wait()
}

func TestOutOfMemoryGivesTheSizes(t *testing.T) {
	_, err := open(t, 0).Alloc(1 << 42)
	if refused, ok := errors.AsType[*kernels.OutOfMemoryError](err); !ok || refused.Wanted != 1<<42 || refused.Free == 0 {
		t.Errorf("got %v", err)
	}
}

func TestCacheIgnoresADamagedEntry(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("MEDLEY_CACHE", folder)
	calls := 0
	fetch := func(wantCalls int) {
		t.Helper()
		value, err := cached("key", func() ([]byte, error) { calls++; return []byte("machine code"), nil })
		if string(value) != "machine code" || err != nil || calls != wantCalls {
			t.Fatalf("got %q, %v after %d calls, want %d", value, err, calls, wantCalls)
		}
	}
	fetch(1)
	fetch(1)
	entries, _ := filepath.Glob(filepath.Join(folder, "*"))
	if err := os.Truncate(entries[0], 40); err != nil {
		t.Fatal(err)
	}
	fetch(2)
}
