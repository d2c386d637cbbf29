package cuda

import (
	"fmt"
	"math/bits"

	"github.com/medley/medley/kernels"
)

const (
	translationTile = 64  // translation.cuh's TILE
	matrixDepth     = 256 // the places whose share of a matrix's gradient one block sums
)

// translationModel is translation.cuh's Model.
type translationModel struct {
	weights             uintptr
	entities, relations int32
}

// translationStep is translation.cu's Step.
type translationStep struct {
	model                             translationModel
	sums, triples, known, clock       uintptr
	places, starts, owners, projected uintptr
	count, batch                      int32
	knownMask                         uint32
	unit                              float32
}

func modelOf(m kernels.Translation) translationModel {
	return translationModel{addressOf(m.Weights), int32(m.Entities), int32(m.Relations)}
}

func translationMacros(m kernels.Translation) string {
	return fmt.Sprintf("WIDTH=%d PROJECTION=%d EUCLIDEAN=%v", m.Weights.Cols, m.Projection, m.Euclidean)
}

func (r *recorder) TranslationStep(op kernels.TranslationStep) {
	m := module{"translation.cu", fmt.Sprint(translationMacros(op.Translation), " NEGATIVES=", op.Negatives)}
	batch, block := op.Losses.Rows, dim{X: blockThreads}
	places, across := batch*(2+op.Negatives), ceilDiv(op.Weights.Cols, translationTile)
	drawn := func(word int) uintptr { return addressOf(op.Drawn.View(word, 1, 1)) }
	step := translationStep{
		model: modelOf(op.Translation), sums: addressOf(op.Sums), triples: addressOf(op.Triples), known: addressOf(op.Known), clock: addressOf(op.Clock),
		places: drawn(0), starts: drawn(places), owners: drawn(places + op.Relations + 1), projected: addressOf(op.Projected),
		count: int32(op.Triples.Rows), batch: int32(batch), knownMask: uint32(op.Known.Cols - 1),
		unit: float32(int(1) << (28 - bits.Len(uint(batch-1)))),
	}
	tiles := dim{X: places/translationTile + op.Relations, Y: across}
	if op.Projection == kernels.ByMatrix {
		r.launch(m, "draw_batch", warpPerRow(batch), block, step)
		r.launch(m, "project_places", tiles, block, step)
	}
	r.launch(m, "contrast", warpPerRow(batch), block, step, op.Losses, op.Margin, op.Sharpness)
	if op.Projection == kernels.ByMatrix {
		r.launch(m, "add_to_entities", tiles, block, step)
		r.launch(m, "add_to_matrices", dim{X: places/matrixDepth + op.Relations, Y: across, Z: across}, block, step, matrixDepth)
	}
	r.launch(m, "update_rows", warpPerRow(op.Rows()-op.Entities+places), block, step, op.Mean, op.Variance, op.Rate, op.MatrixRate)
}

func (r *recorder) RankLinks(op kernels.RankLinks) {
	m, model, block := module{"links.cu", translationMacros(op.Translation)}, modelOf(op.Translation), dim{X: blockThreads}
	seen, queries, tiles := op.Weights, op.Queries, ceilDiv(op.Entities, translationTile)
	if op.Projection != kernels.Unprojected {
		grid := warpPerRow(op.Entities)
		if op.Projection == kernels.ByMatrix {
			grid = dim{X: tiles, Y: ceilDiv(op.Weights.Cols, translationTile)}
		}
		seen = op.Projected
		r.launch(m, "project_entities", grid, block, seen, model, op.Relation)
	}
	r.launch(m, "measure_links", dim{X: tiles, Y: ceilDiv(queries.Rows, translationTile)}, block, op.Scratch, model, seen, op.Relation, queries, queries.Live, queries.Rows)
	r.launch(m, "rank_links", dim{X: queries.Rows}, block, op.Counts, op.Best, op.Distances, op.Best.Cols, op.Scratch, op.Entities, op.Known, queries, queries.Live, queries.Rows)
}
