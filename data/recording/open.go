package recording

import (
	"fmt"

	"github.com/medley/medley/data/edf"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/internal/spool"
	"github.com/medley/medley/data/wfdb"
)

// Is reports whether a file is an EDF or BDF file, a WFDB header, or another file of a WFDB record.
// It never reads standard input or a pipe.
func Is(path string) bool {
	_, err := identify(path)
	return err == nil
}

// Open opens the recording that path is or belongs to. A WFDB record's bare name will do.
func Open(path string) (*Recording, error) {
	open, err := identify(path)
	if err != nil {
		return nil, err
	}
	return open()
}

func identify(path string) (open func() (*Recording, error), err error) {
	head, err := peek(path)
	switch {
	case err == nil && edf.Is(path, head):
		return func() (*Recording, error) { return openEDF(path) }, nil
	case err == nil && wfdb.IsHeader(path, head):
		return func() (*Recording, error) { return openWFDB(path) }, nil
	}
	if header, ok := wfdb.HeaderOf(path); ok {
		return func() (*Recording, error) { return openWFDB(header) }, nil
	}
	if err == nil {
		err = fmt.Errorf("%s is not a WFDB, EDF or BDF recording", path)
	}
	return nil, err
}

func peek(path string) ([]byte, error) {
	if spool.IsStream(input.File{Path: path}) {
		return nil, fmt.Errorf("%s: a recording must be a regular file", path)
	}
	r, err := input.File{Path: path}.OpenText()
	if err != nil {
		return nil, err
	}
	head, _ := r.Peek(4 << 10) // a short file is judged by what it has
	return head, r.Close()
}

// WithoutCompanions returns the files less the signal and annotation files of the WFDB headers
// among them, so that each record is met once.
func WithoutCompanions(files []input.File) (kept []input.File) {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	companions := wfdb.Companions(paths)
	for _, file := range files {
		if _, ok := companions[file.Path]; !ok {
			kept = append(kept, file)
		}
	}
	return kept
}

func openWFDB(path string) (*Recording, error) {
	record, err := wfdb.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Recording{Path: path, Format: "WFDB", Start: record.Start, Warnings: record.Warnings, store: record}
	for _, s := range record.Signals {
		low, high := s.Range()
		r.Channels = append(r.Channels, Channel{
			Name: s.Name, Unit: s.Unit, Rate: record.Rate * float64(s.PerFrame), Samples: record.Frames * s.PerFrame, Bits: s.Bits,
			step: 1 / s.Gain, zero: float64(s.Baseline), low: low, high: high, canMiss: s.CanMiss(),
		})
	}
	for _, a := range record.Annotations {
		r.Annotations = append(r.Annotations, Annotation{Time: a.Time, Symbol: a.Symbol, Text: a.Note})
	}
	return r, nil
}

func openEDF(path string) (*Recording, error) {
	file, err := edf.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Recording{Path: path, Format: file.Format, Start: file.Start, Warnings: file.Warnings, store: file}
	for i, s := range file.Signals {
		c := Channel{
			Name: s.Name, Unit: s.Unit, Rate: file.Rate(i), Samples: file.Samples(i), Bits: file.Bits, Fault: s.Fault,
			low: s.DigitalMin, high: s.DigitalMax,
		}
		if s.Fault == "" {
			c.step = (s.PhysicalMax - s.PhysicalMin) / float64(s.DigitalMax-s.DigitalMin)
			c.zero = float64(s.DigitalMin) - s.PhysicalMin/c.step
		} else {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s: channel %d has no values: %s", path, i+1, s.Fault))
		}
		r.Channels = append(r.Channels, c)
	}
	for _, a := range file.Annotations {
		r.Annotations = append(r.Annotations, Annotation{Time: a.Time, Duration: a.Duration, Text: a.Text})
	}
	return r, nil
}
