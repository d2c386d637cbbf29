package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cuda/internal/nvidia"
)

const (
	candidates = 8
	// tunedElements is the smallest result that is tuned. In a smaller one, two orders of summation
	// could agree in every bit by chance.
	tunedElements = 1 << 18
	// A timing repeats a product up to timedRuns times, until it has done timedWork multiplications.
	timedRuns, timedWork = 8, 2e10
)

// algorithm returns the fastest of cuBLASLt's algorithms that give the same bits as its first, so
// that results never depend on how a timing fell.
func (d *Device) algorithm(problem nvidia.Problem, bias uintptr) (_ nvidia.Algorithm, err error) {
	if known, ok := d.algorithms[problem]; ok {
		return known, nil
	}
	if d.products == nil {
		if d.products, err = d.blas.NewProducts(d.stream, d.workspace, workspaceBytes); err != nil {
			return nvidia.Algorithm{}, err
		}
	}
	offered, err := d.products.Algorithms(problem, bias, candidates)
	if err != nil {
		return nvidia.Algorithm{}, err
	}
	choice := []byte{0}
	// Float32 serves parity and older cards, where tuning would take longer than it saves.
	if len(offered) > 1 && problem.A.Type != nvidia.TypeF32 && problem.D.Rows*problem.D.Cols >= tunedElements {
		tuned, err := cached(fmt.Sprint(d.card, d.blas.Version, problem, offered), func() ([]byte, error) {
			fastest, err := d.fastest(problem, offered)
			return []byte{byte(fastest)}, err
		})
		if _, noRoom := errors.AsType[*kernels.OutOfMemoryError](err); err == nil {
			choice = tuned
		} else if !noRoom {
			return nvidia.Algorithm{}, err
		}
	}
	d.algorithms[problem] = offered[choice[0]]
	return offered[choice[0]], nil
}

// fastest tries the algorithms on random operands of its own, since the real ones may be in use.
func (d *Device) fastest(problem nvidia.Problem, offered []nvidia.Algorithm) (best int, err error) {
	layouts := []nvidia.Layout{problem.A, problem.B, problem.D, {Type: problem.BiasType(), Rows: problem.D.Rows, Cols: 1}}
	var addresses [4]uintptr
	for i, l := range layouts {
		if addresses[i], err = d.allocate(l.Rows * l.Cols * dtypeOf(l).Size()); err != nil {
			return 0, err
		}
		defer func() { err = cmp.Or(err, d.synchronize(), d.call("cuMemFree_v2", addresses[i])) }()
		if err := d.runTuningKernel("fill_random", l, addresses[i], uintptr(i)); err != nil {
			return 0, err
		}
	}
	operands := nvidia.Operands{A: addresses[0], B: addresses[1], D: addresses[2], Bias: addresses[3], Scale: 1}
	runs := min(ceilDiv(timedWork, problem.A.Rows*problem.A.Cols*problem.D.Cols), timedRuns)
	var wanted uint64
	shortest := float32(math.Inf(1))
	for i, algorithm := range offered {
		multiply := func() error { return d.products.Multiply(problem, algorithm, operands) }
		if err := d.runTuningKernel("fill_random", problem.D, operands.D, 2); err != nil { // as at first
			return 0, err
		}
		if err := multiply(); err != nil && i == 0 {
			return 0, err
		} else if err != nil {
			continue
		}
		sum, err := d.checksum(problem.D, operands.D)
		if err != nil {
			return 0, err
		}
		if i == 0 {
			wanted = sum
		} else if sum != wanted {
			continue
		}
		elapsed, err := d.timeInGraph(multiply, runs)
		if err != nil {
			return 0, err
		}
		if elapsed < shortest {
			best, shortest = i, elapsed
		}
	}
	return best, nil
}

// timeInGraph replays a capture, because a small product takes less time than its launch.
func (d *Device) timeInGraph(enqueue func() error, runs int) (milliseconds float32, err error) {
	graph, err := d.driver.Capture(d.stream, func() (err error) {
		for range runs {
			err = cmp.Or(err, enqueue())
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	replay := func() error { return d.call("cuGraphLaunch", graph, d.stream) }
	if err = replay(); err == nil {
		milliseconds, err = d.driver.Milliseconds(d.stream, replay)
	}
	return milliseconds, cmp.Or(err, d.call("cuGraphExecDestroy", graph))
}

func (d *Device) checksum(l nvidia.Layout, address uintptr) (uint64, error) {
	sum := make([]uint64, 1)
	err := cmp.Or(d.call("cuMemsetD8Async", d.workspace, 0, 8, d.stream), d.runTuningKernel("checksum", l, address, d.workspace))
	err = cmp.Or(err, d.read(raw.Bytes(sum), d.workspace, workspaceBytes))
	return sum[0], err
}

func (d *Device) runTuningKernel(name string, l nvidia.Layout, address, argument uintptr) error {
	r := &recorder{Device: d}
	r.launch(module{"tune.cu", "T=" + typeNames[dtypeOf(l)]}, name, d.strideGrid(l.Rows*l.Cols), dim{X: blockThreads}, address, l.Rows*l.Cols, argument)
	enqueue, err := r.prepare(r.calls)
	if err != nil {
		return err
	}
	return enqueue()
}

func dtypeOf(l nvidia.Layout) kernels.DType {
	for dtype, code := range blasTypes {
		if code == l.Type {
			return dtype
		}
	}
	return 0
}
