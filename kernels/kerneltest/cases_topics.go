package kerneltest

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

func topicCases() []Case {
	many := make([]int, 70)
	for d := range many {
		many[d] = d % 11
	}
	return []Case{
		samplingCase(1, 1, []int{3}, false), samplingCase(5, 9, many, true), samplingCase(100, 300, []int{70, 0, 33, 8, 1}, false),
		samplingCase(530, 7, []int{9, 12}, true),
		mixturesCase(1, 1, []int{1}, true), mixturesCase(5, 9, many, false), mixturesCase(100, 300, []int{70, 0, 33, 1}, true),
		mixturesCase(130, 2, []int{2100, 3}, true),
	}
}

// documents draws the words of documents with the given lengths.
func (t *trial) documents(lengths []int, vocabulary int) (starts, words []int) {
	starts = []int{0}
	for _, length := range lengths {
		for range length {
			words = append(words, t.random.IntN(vocabulary))
		}
		starts = append(starts, len(words))
	}
	return starts, words
}

// samplingCase takes two sweeps, of which the second is tallied.
func samplingCase(topics, vocabulary int, lengths []int, weighted bool) Case {
	return Case{fmt.Sprintf("SampleTopics %d", topics), func(t *trial) {
		t.float32Only = true
		starts, words := t.documents(lengths, vocabulary)
		op := kernels.SampleTopics{Starts: t.ints("Starts", starts), Words: t.ints("Words", words), Key: t.dropout(0).Key, Beta: 0.05, Unit: 1}
		chosen, weights, counts := make([]int, len(words)), make([]int, len(words)), make([]float64, vocabulary*topics)
		for i, word := range words {
			if chosen[i], weights[i] = t.random.IntN(topics), 1; weighted {
				weights[i] += t.random.IntN(7)
			}
			counts[word*topics+chosen[i]] += float64(weights[i])
		}
		if weighted {
			op.Weights, op.Unit = t.ints("Weights", weights), 4
		}
		work := kernels.SamplingWork(vocabulary, topics)
		op.Topics = t.add("Topics", result, kernels.I32, all(len(words)), 1, func(i int) float64 { return float64(chosen[i]) })
		op.Counts = t.add("Counts", result, kernels.I32, all(vocabulary), topics, func(i int) float64 { return counts[i] })
		op.Work = t.add("Work", private, work.DType, all(work.Rows), work.Cols, nil)
		op.Alpha = t.add("Alpha", input, kernels.F32, all(1), topics, t.normal(0.2, 0.03))
		forward(t, kernels.Recorder.SampleTopics, op)
		op.Site, op.Histogram = 1, t.add("Histogram", result, kernels.I32, all(topics), 3, t.normal(2, 0))
		forward(t, kernels.Recorder.SampleTopics, op)
	}}
}

// mixturesCase is an E step and an M step. Without the variational flag it stops early.
func mixturesCase(topics, vocabulary int, lengths []int, variational bool) Case {
	return Case{fmt.Sprintf("FitMixtures and UpdateTopics %d", topics), func(t *trial) {
		t.float32Only = true
		starts, words := t.documents(lengths, vocabulary)
		width := kernels.TopicWidth(topics)
		fit := kernels.FitMixtures{
			Mixtures: t.output("Mixtures", kernels.F32, all(len(lengths)), width), Shares: t.output("Shares", kernels.F32, all(len(lengths)), width),
			Ratios: t.output("Ratios", kernels.F32, all(len(words)), 1), Starts: t.ints("Starts", starts), Words: t.ints("Words", words),
			Amounts: t.add("Amounts", input, kernels.F32, all(len(words)), 1, t.normal(3, 0.5)),
			Table: t.add("Table", result, kernels.F32, all(vocabulary), width, func(i int) float64 {
				if i%width >= topics {
					return 0
				}
				return 0.01 + t.random.Float64()
			}),
			Alpha: t.add("Alpha", input, kernels.F32, all(1), topics, t.normal(0.5, 0.05)), Rounds: 3, Variational: variational,
		}
		if !variational {
			fit.Rounds, fit.Tolerance = 9, 0.2
		}
		forward(t, kernels.Recorder.FitMixtures, fit)
		var entries, documents []int
		wordStarts := []int{0}
		for word := range vocabulary {
			for d := range lengths {
				for i := starts[d]; i < starts[d+1]; i++ {
					if words[i] == word {
						entries, documents = append(entries, i), append(documents, d)
					}
				}
			}
			wordStarts = append(wordStarts, len(entries))
		}
		forward(t, kernels.Recorder.UpdateTopics, kernels.UpdateTopics{
			Expected: t.output("Expected", kernels.F32, all(vocabulary), width), Table: fit.Table, Starts: t.ints("word starts", wordStarts),
			Entries: t.ints("Entries", entries), Documents: t.ints("Documents", documents), Ratios: fit.Ratios, Shares: fit.Shares,
			Topics: topics, Beta: 0.3, Variational: variational,
		})
	}}
}
