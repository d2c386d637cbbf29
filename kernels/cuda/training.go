package cuda

import "github.com/medley/medley/kernels"

func (d *Device) trainingModule() module {
	return module{"training.cu", "T=" + typeNames[d.info.Compute]}
}

func (r *recorder) CrossEntropy(op kernels.CrossEntropy) {
	rows := op.Logits.Rows
	blocks := min(warpPerRow(rows).X, 4*r.card.Multiprocessors)
	r.launch(r.trainingModule(), "cross_entropy", dim{X: blocks}, dim{X: blockThreads},
		r.workspace, op.DLogits, op.Logits, op.Labels, op.Weights, op.Logits.Live, rows, op.Logits.Cols)
	r.sumPartials(blocks, 1, op.Loss)
}

func (r *recorder) AdamW(op kernels.AdamW) {
	m, count := r.trainingModule(), op.Weights.Cols
	update, partials, grid := r.workspace, r.workspace+kernels.Alignment, r.strideGrid(count/4)
	r.launch(m, "sum_squares", grid, dim{X: blockThreads}, partials, op.Gradients, int64(count))
	r.launch(m, "plan_update", dim{}, dim{X: warpSize}, update, op.Norm, op.Steps, op.Rate, partials, grid.X, op.AdamSettings)
	r.launch(m, "apply_update", dim{X: ceilDiv(count/4, blockThreads)}, dim{X: blockThreads},
		op.Weights, op.Mean, op.Variance, op.Rounded, op.Gradients, update, int64(count), int64(op.Decayed))
}
