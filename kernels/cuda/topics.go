package cuda

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

// samplingThreads is a block whose documents' counts fit into 48 KB of shared memory.
func samplingThreads(topics int) int {
	if topics > 512 {
		return warpSize
	}
	return 4 * warpSize
}

func gibbsModule(topics int, weighted bool) module {
	return module{"gibbs.cu", fmt.Sprintf("TOPICS=%d THREADS=%d WEIGHTED=%t", topics, samplingThreads(topics), weighted)}
}

func mixturesModule(topics int, variational bool) module {
	return module{"mixtures.cu", fmt.Sprintf("TOPICS=%d VARIATIONAL=%t", topics, variational)}
}

// overTable is a grid with a warp's width of topics across, and shares of the words down.
func overTable(words, topics int) dim {
	const wordsInBlock, mostShares = 128, 128
	return dim{X: ceilDiv(topics, warpSize), Y: min(ceilDiv(words, wordsInBlock), mostShares)}
}

func (r *recorder) SampleTopics(op kernels.SampleTopics) {
	words, topics, documents := op.Counts.Rows, op.Counts.Cols, op.Starts.Rows-1
	m, threads := gibbsModule(topics, op.Weights.Present()), samplingThreads(topics)
	totals := op.Work.View((words+1)*op.Work.Cols, 2, op.Work.Cols)
	r.Clear(kernels.Clear{Out: totals})
	r.launch(m, "total_topics", overTable(words, topics), dim{X: blockThreads}, totals, op.Counts, words)
	r.launch(m, "tabulate_counts", overTable(words, topics), dim{X: blockThreads}, op.Work, totals, op.Counts, words, op.Beta)
	r.launch(m, "sample_topics", dim{X: ceilDiv(documents*kernels.TopicLanes, threads)}, dim{X: threads},
		op.Topics, op.Counts, op.Histogram, op.Work, op.Starts, op.Words, op.Weights, op.Alpha, op.Key, op.Site, documents, words, op.Histogram.Cols, op.Unit)
}

func (r *recorder) FitMixtures(op kernels.FitMixtures) {
	r.launch(mixturesModule(op.Alpha.Cols, op.Variational), "fit_mixtures", warpPerRow(op.Mixtures.Rows), dim{X: blockThreads},
		op.Mixtures, op.Shares, op.Ratios, op.Starts, op.Words, op.Amounts, op.Table, op.Alpha, op.Mixtures.Rows, op.Rounds, op.Tolerance)
}

func (r *recorder) UpdateTopics(op kernels.UpdateTopics) {
	m, words, block := mixturesModule(op.Topics, op.Variational), op.Table.Rows, dim{X: blockThreads}
	grid := overTable(words, op.Topics)
	r.launch(m, "expect_counts", dim{X: words, Y: grid.X}, block, op.Expected, op.Table, op.Starts, op.Entries, op.Documents, op.Ratios, op.Shares)
	r.launch(m, "sum_expected", grid, block, r.workspace, op.Expected, words, op.Beta)
	r.launch(m, "tabulate_expected", grid, block, op.Table, op.Expected, r.workspace, words, op.Beta)
}
