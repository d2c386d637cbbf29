package cpu

import (
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cpu/internal/simd"
)

const (
	lanes    = kernels.StripWidth
	stripRow = simd.StripRow
)

// filterBank takes an image through stages that alternate between rows and columns: the image's
// rows, then the columns and the rows of each pair of bands, then those of the result. A stage's
// tasks are strips of 16 rows or columns. Only one pair exists at a time, so it stays in the cache.
type filterBank struct {
	simd                *simd.Set
	down, across        *fourier
	out, x, bands       matrix
	filters             matrix
	sigma, gains        []float32
	support             []int32
	soft                bool
	height, width       int
	strips, stripFloats int
}

// bankImage is one image under way. Its planes hold the spectrum, a pair, and the sum of the pairs.
type bankImage struct {
	index  int
	planes []float32
}

const spectrumPlane, pairPlane, sumPlane, planeCount = 0, 1, 2, 3

// FilterBank gives each thread images of its own while there are enough, and then has the threads
// share each stage of the rest. The arithmetic is the same either way.
func (r *recorder) FilterBank(op kernels.FilterBank) {
	b := &filterBank{
		simd: r.simd, down: newFourier(r.simd, op.Height), across: newFourier(r.simd, op.Width),
		out: matrixOf(op.Out), x: matrixOf(op.X), bands: matrixOf(op.Bands), filters: matrixOf(op.Filters),
		sigma: floats(op.Sigma), gains: floats(op.Gains), support: ints(op.Support), soft: op.Soft,
		height: op.Height, width: op.Width, strips: op.Width / lanes,
		stripFloats: (op.Height + lanes) * stripRow, // the gap keeps strips out of each other's cache sets
	}
	images, threads, stages := matrixOf(op.Images()), len(r.pool.workers), 2*op.Filters.Rows+3
	line, planes := op.Width*stripRow, planeCount*b.strips*b.stripFloats
	if r.pool.reserve(line); images.rows >= threads {
		r.pool.reserve(line + planes)
	}
	r.partials.reserve(planes)

	alone := func(w *worker, index int) {
		for stage := range stages {
			for task := range b.tasks(stage) {
				b.run(w, bankImage{index, w.scratch[line:]}, stage, task)
			}
		}
	}
	var index, stage int
	together := func(w *worker, task int) { b.run(w, bankImage{index, r.partials}, stage, task) }
	r.add(func() {
		live := images.liveRows()
		index = live - live%threads
		for r.pool.run(index, alone); index < live; index++ {
			for stage = range stages {
				r.pool.run(b.tasks(stage), together)
			}
		}
	})
}

func (b *filterBank) tasks(stage int) int {
	if stage%2 == 1 {
		return b.strips
	}
	return b.height / lanes
}

func (b *filterBank) run(w *worker, image bankImage, stage, task int) {
	line, top, pair := w.scratch[:b.width*stripRow], task*lanes, (stage-1)/2
	switch {
	case stage%2 == 1:
		b.columns(image, pair, task)
	case stage == 0 && b.x.present():
		clear(line)
		b.load(line, top, b.x.row(image.index), 1/float32(b.height*b.width))
		b.deposit(image, spectrumPlane, -1, line, top)
	case stage > 0 && pair < b.filters.rows:
		b.rows(w, image, pair, line, top)
	case stage > 0 && b.out.present():
		b.collect(image, sumPlane, -1, line, top)
		b.store(b.out.row(image.index), line, top, 1/float32(b.height*b.width))
	}
}

// columns finishes the pair before the given one and starts that, in one visit to the strip.
func (b *filterBank) columns(image bankImage, pair, strip int) {
	spectrum, z, sum := b.strip(image, spectrumPlane, strip), b.strip(image, pairPlane, strip), b.strip(image, sumPlane, strip)
	switch {
	case pair == 0:
		if clear(sum); b.x.present() {
			b.down.toFrequency(spectrum)
		}
	case b.out.present() && b.supports(pair-1, strip):
		b.down.toFrequency(z)
		b.simd.Gather(sum, z, b.filters.row(pair - 1)[strip*len(z):])
	}
	switch {
	case pair == b.filters.rows:
		b.down.toSpace(sum)
	case b.x.present() && b.supports(pair, strip):
		b.simd.Filter(z, spectrum, b.filters.row(pair)[strip*len(z):])
		b.down.toSpace(z)
	}
}

func (b *filterBank) rows(w *worker, image bankImage, pair int, line []float32, top int) {
	if b.x.present() {
		b.collect(image, pairPlane, pair, line, top)
	}
	if b.bands.present() {
		for part := range 2 {
			if band := b.bands.row(image.index)[(2*pair+part)*b.height*b.width:]; b.x.present() {
				b.store(band, line[part*lanes:], top, 1)
			} else {
				b.load(line[part*lanes:], top, band, 1)
			}
		}
	} else {
		w.shrink(line, b.sigma[image.index]*b.gains[2*pair], b.sigma[image.index]*b.gains[2*pair+1], b.soft)
	}
	if b.out.present() {
		b.deposit(image, pairPlane, pair, line, top)
	}
}

func (b *filterBank) strip(image bankImage, plane, strip int) []float32 {
	return image.planes[(plane*b.strips+strip)*b.stripFloats:][:b.height*stripRow]
}

// supports is true of every strip for a negative pair.
func (b *filterBank) supports(pair, strip int) bool {
	folded := int32(kernels.FoldStrip(b.width, strip))
	return pair < 0 || b.support[2*pair] <= folded && folded < b.support[2*pair+1]
}

// collect turns 16 rows of a plane into the columns of line, and takes them to space.
func (b *filterBank) collect(image bankImage, plane, pair int, line []float32, top int) {
	for strip := range b.strips {
		if block := line[strip*lanes*stripRow:][:lanes*stripRow]; b.supports(pair, strip) {
			b.simd.Turn(block, b.strip(image, plane, strip)[top*stripRow:])
		} else {
			clear(block)
		}
	}
	b.across.toSpace(line)
}

// deposit is the way back from collect.
func (b *filterBank) deposit(image bankImage, plane, pair int, line []float32, top int) {
	b.across.toFrequency(line)
	for strip := range b.strips {
		if b.supports(pair, strip) {
			b.simd.Turn(b.strip(image, plane, strip)[top*stripRow:], line[strip*lanes*stripRow:])
		}
	}
}

func (b *filterBank) load(line []float32, top int, pixels []float32, scale float32) {
	for lane, y := range b.down.position[top:][:lanes] {
		row := pixels[y*b.width:][:b.width]
		for i, x := range b.across.position {
			line[i*stripRow+lane] = row[x] * scale
		}
	}
}

func (b *filterBank) store(pixels, line []float32, top int, scale float32) {
	for lane, y := range b.down.position[top:][:lanes] {
		row := pixels[y*b.width:][:b.width]
		for i, x := range b.across.position {
			row[x] = line[i*stripRow+lane] * scale
		}
	}
}
