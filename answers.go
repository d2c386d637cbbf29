package medley

import (
	"encoding/json"
	"errors"
	"iter"
)

// checkPlainPrediction refuses what a task that only writes JSON Lines cannot do.
func checkPlainPrediction(job *predictionJob) error {
	err := checkExtension(job.Out, ".jsonl")
	if job.Top < 0 {
		err = errors.New("--top is negative")
	}
	if err != nil {
		return UsageError{err}
	}
	return nil
}

// writeAnswers writes a JSON line for each result. If there is a complete, it gets each good result first.
func writeAnswers[T any](job *predictionJob, results iter.Seq2[T, error], complete func(*T) error) error {
	if err := checkPlainPrediction(job); err != nil {
		return err
	}
	encoder := json.NewEncoder(job.out)
	encoder.SetEscapeHTML(false)
	for result, err := range results {
		err = job.settle(err, func() error {
			if complete != nil {
				if err := complete(&result); err != nil {
					return err
				}
			}
			return encoder.Encode(result)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
