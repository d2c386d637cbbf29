package train

import "math/rand/v2"

// Settings are the choices of a [Descent].
type Settings struct {
	Epochs int `json:"epochs"`
	// A batch, which all ranks share, ends at BatchSize examples, or before it would pass 128 tokens for each of them.
	BatchSize    int     `json:"batch_size"`
	LearningRate float64 `json:"learning_rate"` // at the peak
	Warmup       float64 `json:"warmup"`        // the share of the steps that lead up to the peak
	Seed         uint64  `json:"seed"`
}

const tokensPerExample = 128

// rate rises in a straight line to the peak and falls in one towards zero. No step has rate zero.
func (s Settings) rate(step, steps int) float64 {
	rising := int(s.Warmup * float64(steps))
	if step < rising {
		return s.LearningRate * float64(step+1) / float64(rising+1)
	}
	return s.LearningRate * float64(steps-step) / float64(steps-rising)
}

// Batches shuffles the examples for an epoch, and cuts them into batches.
func Batches[Example any](s Settings, epoch int, examples []Example, tokens func(Example) int) [][]Example {
	shuffled := make([]Example, len(examples))
	for i, j := range rand.New(rand.NewPCG(s.Seed, uint64(epoch)+1)).Perm(len(examples)) {
		shuffled[i] = examples[j]
	}
	var batches [][]Example
	for len(shuffled) > 0 {
		count, total := 1, tokens(shuffled[0])
		for ; count < min(len(shuffled), s.BatchSize) && total+tokens(shuffled[count]) <= s.BatchSize*tokensPerExample; count++ {
			total += tokens(shuffled[count])
		}
		batches, shuffled = append(batches, shuffled[:count]), shuffled[count:]
	}
	return batches
}

// Sum adds up a count, such as the tokens, over examples.
func Sum[Example any](examples []Example, count func(Example) int) (sum int) {
	for _, example := range examples {
		sum += count(example)
	}
	return sum
}

// partOf cuts a batch into one run of examples for each rank, with about equal tokens, since all wait
// for the slowest. An example goes where its middle falls.
func partOf[Example any](batch []Example, tokens func(Example) int, rank, ranks int) (from, to int) {
	total, before := Sum(batch, tokens), 0
	for _, example := range batch {
		owner := (2*before + tokens(example)) * ranks / (2*total + 1)
		before += tokens(example)
		if owner < rank {
			from++
		}
		if owner <= rank {
			to++
		}
	}
	return from, to
}
