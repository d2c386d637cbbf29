package shearlet

import "github.com/medley/medley/kernels"

const (
	edgeMargin = 16  // the least reflection beyond an image's edge, which keeps the far edge from wrapping in
	tileMargin = 32  // the least overlap of a tile with its neighbour
	longest    = 768 // the longest side that is denoised in one piece
	thin       = 32  // sides below this are mostly reflections once they are padded
)

// axis divides one side of an image into tiles. Each has a core of results in the middle of a
// transform, and the rest of the transform sees the image or its reflection.
type axis struct{ length, tiles, core, size int }

func wholeAxis(length int) axis {
	return axis{length, 1, length, kernels.FourierSize(length + 2*edgeMargin)}
}

// tiledAxis takes the tiles with the least total length.
func tiledAxis(length int) axis {
	best := wholeAxis(length)
	fewest := ceilDiv(length, longest-2*tileMargin)
	for tiles := max(fewest, 2); length+2*edgeMargin > longest && tiles <= 2*fewest; tiles++ {
		core := ceilDiv(length, tiles)
		a := axis{length, ceilDiv(length, core), core, kernels.FourierSize(core + 2*tileMargin)}
		if best.size > longest || a.tiles*a.size < best.tiles*best.size {
			best = a
		}
	}
	return best
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func (a axis) margin() int { return (a.size - a.core) / 2 }

func (a axis) thinLength() int {
	if a.length < thin {
		return a.length
	}
	return 0
}

// grid is the tiles of an image, numbered in rows.
type grid struct{ down, across axis }

func (g grid) tiles() int { return g.down.tiles * g.across.tiles }

func (g grid) shape() shape {
	return shape{g.down.size, g.across.size, g.down.thinLength(), g.across.thinLength()}
}

func (g grid) corner(tile int) (top, left int) {
	return tile / g.across.tiles * g.down.core, tile % g.across.tiles * g.across.core
}

// cut fills a transform's input with a tile and its surroundings.
func (g grid) cut(dst, image []float32, tile int) {
	top, left := g.corner(tile)
	top, left, width := top-g.down.margin(), left-g.across.margin(), g.across.length
	for y := range g.down.size {
		from, to := row(image, kernels.Mirror(top+y, g.down.length), width), row(dst, y, g.across.size)
		for x := 0; x < len(to); x++ {
			if at := left + x; 0 <= at && at < width {
				x += copy(to[x:], from[at:]) - 1
			} else {
				to[x] = from[kernels.Mirror(at, width)]
			}
		}
	}
}

// paste puts the core of a transform's output into the image, as [restore] does.
func (g grid) paste(image, src []float32, tile int, offset float32) {
	top, left := g.corner(tile)
	for y := range min(g.down.core, g.down.length-top) {
		to := row(image, top+y, g.across.length)[left:min(left+g.across.core, g.across.length)]
		restore(to, row(src, g.down.margin()+y, g.across.size)[g.across.margin():], offset)
	}
}
