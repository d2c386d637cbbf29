package cpu

import (
	"math"

	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cpu/internal/simd"
)

func (r *recorder) MatMul(op kernels.MatMul) {
	p := &product{
		c: matrixOf(op.Out), a: matrixOf(op.A), b: matrixOf(op.B),
		transposeA: op.TransposeA, transposeB: op.TransposeB,
		bias: floats(op.Bias), accumulate: op.Accumulate,
	}
	p.finish, _ = r.activation(op.Activation)
	if r.roundsToBytes(op) {
		r.coarseMatMul(op, p)
		return
	}
	if op.ConstantB && !op.TransposeA {
		p.packed = r.packConstant(op)
	}
	var regions grid
	var depth int
	r.parallel(func() int {
		rows := p.a.liveRows()
		if depth = op.Depth(); op.TransposeA {
			rows, depth = op.Out.Rows, rows
		}
		regions = r.divide(p, rows, depth)
		return regions.down * regions.across
	}, func(w *worker, index int) {
		rows, cols := regions.region(index)
		w.multiply(p, rows, cols, depth)
	})
}

// grid cuts a product's result into down x across regions of whole tiles.
type grid struct{ rows, cols, tileCols, down, across int }

func (g grid) region(index int) (rows, cols span) {
	share := func(total, unit, parts, part int) span {
		units := ceilDiv(total, unit)
		from, to := min(total, units*part/parts*unit), min(total, units*(part+1)/parts*unit)
		return span{from, to - from}
	}
	return share(g.rows, simd.TileRows, g.down, index/g.across), share(g.cols, g.tileCols, g.across, index%g.across)
}

// divide picks the grid that ends soonest. Every region packs its own operands, which favours few
// regions, while spare ones let a fast thread relieve a slow one.
func (d *Device) divide(p *product, rows, depth int) grid {
	const (
		sharedWork  = 1 << 18 // multiplications below which one thread is faster
		packCost    = 32      // of an operand's element, in multiplications
		readCost    = 2
		spareReward = 0.985 // for each doubling of the regions
	)
	best := grid{rows, p.c.cols, d.simd.TileCols, 1, 1}
	threads := len(d.pool.workers)
	if threads == 1 || rows*p.c.cols*depth < sharedWork {
		return best
	}
	costA, costB := readCost, packCost
	if p.transposeA {
		costA = packCost
	}
	if p.packed != nil {
		costB = readCost
	}
	soonest, reward := math.Inf(1), 1.0
	for each := 1; each <= 8; each, reward = 2*each, reward*spareReward {
		for down, regions := 1, each*threads; down <= regions; down++ {
			if regions%down != 0 {
				continue
			}
			height := ceilDiv(ceilDiv(rows, simd.TileRows), down) * simd.TileRows
			width := ceilDiv(ceilDiv(best.cols, best.tileCols), regions/down) * best.tileCols
			cost := height*width + costA*height*ceilDiv(width, blockCols*costA/readCost) + costB*width
			if time := float64(each*cost) * reward; time < soonest {
				soonest, best.down, best.across = time, down, regions/down
			}
		}
	}
	return best
}

type packedKey struct {
	offset, rows, cols int
	transposed, coarse bool
}

// packedMatrix is a constant operand in panels, shared by all programs that use it.
type packedMatrix struct {
	memory  *memory
	version int // of the source when it was packed
}

func (r *recorder) packConstant(op kernels.MatMul) []float32 {
	b, depth, tileCols := matrixOf(op.B), op.Depth(), r.simd.TileCols
	return r.keepCopy(op, false, ceilDiv(op.Out.Cols, tileCols)*tileCols*depth, func(panels []float32, panel int) {
		cols := span{0, op.Out.Cols}.piece(panel*tileCols, tileCols)
		packPanels(r.simd, panels[cols.from*depth:], &b, op.TransposeB, cols, span{0, depth})
	})
}

// keepCopy records a call that packs each panel of op.B if that has changed, and returns the panels.
func (r *recorder) keepCopy(op kernels.MatMul, coarse bool, words int, pack func(panels []float32, panel int)) []float32 {
	source, key := memoryOf(op.B), packedKey{op.B.Buffer.Offset + op.B.Offset, op.B.Rows, op.B.Cols, op.TransposeB, coarse}
	if source.packed[key] == nil {
		copied, err := mapMemory(4 * words)
		if err != nil {
			r.err = err
			return nil
		}
		if source.packed == nil {
			source.packed = map[packedKey]*packedMatrix{}
		}
		source.packed[key] = &packedMatrix{memory: copied, version: -1}
	}
	packed := source.packed[key]
	panels := raw.As[float32](packed.memory.bytes)
	task := func(_ *worker, panel int) { pack(panels, panel) }
	r.add(func() {
		if packed.version != source.version {
			packed.version = source.version
			r.pool.run(ceilDiv(op.Out.Cols, r.simd.TileCols), task)
		}
	})
	return panels
}
