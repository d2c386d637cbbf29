package medley

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/output"
	"github.com/medley/medley/progress"
)

// RejectsError says that a prediction finished, but left some bad records out.
type RejectsError struct {
	Rejected, Written int
	First             *data.RecordError
	File              string // that lists them, if any
}

func (e *RejectsError) Error() string {
	message := fmt.Sprintf("%v; %d of %d records were rejected", e.First, e.Rejected, e.Rejected+e.Written)
	if e.File != "" {
		message += ", and are listed in " + e.File
	}
	return message
}

// predictionJob is what a task's predict method works from.
type predictionJob struct {
	PredictOptions
	files   []input.File
	out     io.Writer
	report  progress.Reporter
	tally   RejectsError
	rejects *os.File
}

// Predict writes the model's result for each record, in input order and in bounded memory.
// It goes on past bad records, and then returns a [*RejectsError].
func (m *Model) Predict(ctx context.Context, options PredictOptions) (err error) {
	job := &predictionJob{PredictOptions: options, report: m.report}
	if job.files, err = input.Expand(options.Inputs); err != nil {
		return err
	}
	read := slices.Clone(job.files)
	for _, name := range tasks[m.task].files {
		read = append(read, input.File{Path: filepath.Join(m.dir, name)})
	}
	if err := checkApart(cmp.Or(options.Out, output.PathOf(options.Writer)), read); err != nil {
		return err
	}
	write := func(out io.Writer) error {
		job.out = out
		if err := m.model.predict(ctx, job); err != nil || job.tally.Written > 0 || job.tally.Rejected == 0 {
			return err
		}
		return &job.tally // with nothing to show, there is no output
	}
	switch {
	case options.Out != "":
		err = job.toFile(write)
	case options.Writer != nil:
		buffered := bufio.NewWriterSize(options.Writer, 64<<10)
		err = cmp.Or(write(buffered), buffered.Flush())
	default:
		err = UsageError{errors.New("prediction needs an output file or a writer")}
	}
	if err == nil && job.tally.Rejected > 0 {
		return &job.tally
	}
	return err
}

// checkApart refuses an output that would replace one of the inputs, or be read as one.
func checkApart(out string, files []input.File) error {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return output.CheckApart(out, paths...)
}

func (j *predictionJob) toFile(write func(io.Writer) error) error {
	if info, err := os.Stat(j.Out); err == nil && !info.Mode().IsRegular() {
		return output.WriteFile(j.Out, write)
	}
	listing := j.Out + ".rejects"
	j.tally.File = listing
	err := output.WriteFile(j.Out, write)
	if j.rejects != nil {
		err = cmp.Or(err, j.rejects.Close())
	}
	// A listing from an earlier run, or from one that failed, would describe no output.
	if j.rejects == nil && err == nil || j.rejects != nil && err != nil && !errors.Is(err, &j.tally) {
		if removeErr := os.Remove(listing); !errors.Is(removeErr, fs.ErrNotExist) {
			err = cmp.Or(err, removeErr)
		}
	}
	return err
}

// settle accounts for one record. It calls write for a good one and lists a bad one, and returns
// only errors that must end the job.
func (j *predictionJob) settle(outcome error, write func() error) (err error) {
	bad, rejected := errors.AsType[*data.RecordError](outcome)
	if outcome == nil {
		j.tally.Written++
		return write()
	} else if !rejected {
		return outcome
	}
	j.tally.Rejected, j.tally.First = j.tally.Rejected+1, cmp.Or(j.tally.First, bad)
	if j.tally.File == "" {
		j.report.Notef("rejected %v", bad)
		return nil
	}
	if j.rejects == nil {
		if j.rejects, err = os.Create(j.tally.File); err != nil {
			return err
		}
	}
	return json.NewEncoder(j.rejects).Encode(bad)
}
