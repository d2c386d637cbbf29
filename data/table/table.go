// Package table streams rows of numbers from CSV, TSV, UCR, .ts, .npy and .npz files and from
// workbooks, and writes them as CSV or TSV.
package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/internal/spool"
	"github.com/medley/medley/data/npy"
	"github.com/medley/medley/progress"
)

// Formats lists the values of [Options.Format].
var Formats = []string{"csv", "tsv", "xlsx", "ucr", "ts", "npy", "npz"}

// Options say how to read a table. Columns go by name, in any letter case, or by number from 1.
type Options struct {
	Format string // told from each file's content if empty
	Header string // "yes" or "no": whether the first row names the columns; told from the rows if empty
	Label  string
	Group  string
	Ignore []string
	Sheet  string // of a workbook, or the part of an .npz archive, such as "train"
	Part   string // of an archive that has several, if Sheet is empty: "test" with a Schema, and otherwise "train"

	// Labelled makes a file without labels, and a row without one, an error.
	Labelled bool
	// Mixed takes a table as it comes: columns of text, and those that Categorical names, hold
	// categories, and a column called "label" is the label.
	Mixed       bool
	Categorical []string
	// Schema, if set, is what the rows must fit. Its columns are found by name in any order, other
	// columns are passed over, and its label and group are read if the file has them.
	Schema *Schema
	// Workbook reads a sheet; xlsx.Cells is one. Without it, workbooks are refused.
	Workbook func(content io.Reader, name, sheet string) iter.Seq2[Record, error]
	// Report hears of each choice that was made for the user, such as which column is the label.
	Report progress.Reporter
}

// Schema describes the values of a row. A model stores it in order to read new files.
type Schema struct {
	// Columns names the values. It is nil for a file without a header.
	Columns []string `json:"columns,omitempty"`
	// A row is Channels runs of Length values. Named features are one channel.
	Channels int `json:"channels"`
	Length   int `json:"length"`
	// Series is true if neighbouring values are neighbours in time, and false for named features.
	Series bool `json:"series"`
	// The file's other columns: by name, or by number if it has no header.
	Label  string   `json:"label,omitempty"`
	Group  string   `json:"group,omitempty"`
	Ignore []string `json:"ignore,omitempty"`
	// Numbers has those columns' numbers by name, for a later file that lacks the header.
	Numbers map[string]int `json:"numbers,omitempty"`
	// Categories lists the texts of each column that has them, by its place in a row.
	// Such a column's values are places in its list.
	Categories map[int][]string `json:"categories,omitempty"`
}

// InTime takes rows for series if they are long enough, and their columns have no names or are only
// numbered, as in t0, t1 and so on.
func (s Schema) InTime() bool {
	const shortestSeries = 15
	stem := func(name string) string { return strings.TrimRight(name, "0123456789.") }
	named := slices.ContainsFunc(s.Columns, func(name string) bool { return stem(name) != stem(s.Columns[0]) })
	inTime := len(s.Categories) == 0 && (s.Series || s.Columns != nil && !named)
	return inTime && (s.Length >= shortestSeries || s.Channels > 1 && s.Length >= shortestSeries/2)
}

// Width returns the number of values in a row.
func (s Schema) Width() int { return s.Channels * s.Length }

// Row is one example. In an array, its line is its number from 1.
type Row struct {
	data.Position
	Label string // empty if there is none
	Group string
	// Values are finite, or NaN where missing. The next row overwrites them.
	Values  []float64
	Missing int // how many are NaN
}

// Table is one or more files with the same columns. It makes one pass at a time.
type Table struct {
	Schema
	HasLabels, HasGroups bool // in every file

	files  []content
	copies []*os.File // of streams
}

// content is what a format finds in a file. Its rows can be ranged over again and again.
type content struct {
	schema         Schema
	labels, groups bool
	rows           iter.Seq2[Row, error]

	// One of these is set, for writing more rows in the file's form.
	grid   *gridFile
	series *seriesFile
	array  *arrayFile
}

// Open works out the files' layout from their first rows. Later files must fit the first one's schema.
func Open(files []input.File, options Options) (*Table, error) {
	if options.Format != "" && !slices.Contains(Formats, options.Format) {
		return nil, fmt.Errorf("unknown table format %q: use one of %s", options.Format, strings.Join(Formats, ", "))
	}
	if !slices.Contains([]string{"", "yes", "no"}, options.Header) {
		return nil, fmt.Errorf("--header must be yes or no, not %q", options.Header)
	}
	t := &Table{HasLabels: true, HasGroups: true}
	part, labels := "train", spellings{}
	if options.Schema != nil {
		t.Schema, part = *options.Schema, "test"
	}
	for _, file := range files {
		found, err := t.add(&source{Options: options, file: file, name: file.Name(), usualPart: cmp.Or(options.Part, part), spellings: labels})
		if err != nil {
			return nil, errors.Join(err, t.Close())
		}
		if options.Schema == nil {
			t.Schema, options.Schema = found.schema, &t.Schema
		}
		t.HasLabels, t.HasGroups = t.HasLabels && found.labels, t.HasGroups && found.groups
		t.files = append(t.files, found)
	}
	return t, nil
}

func (t *Table) add(s *source) (content, error) {
	if spool.IsStream(s.file) {
		copied, _, err := spool.Open(s.file)
		if err != nil {
			return content{}, err
		}
		t.copies, s.copied = append(t.copies, copied), copied
	}
	found, err := s.open()
	switch want := s.Schema; {
	case err != nil:
		return found, err
	case found.schema.Width() == 0:
		return found, s.errorf("it has no columns of values")
	case s.Labelled && !found.labels:
		return found, s.errorf("it has no labels")
	case want != nil && (found.schema.Width() != want.Width() || min(found.schema.Channels, want.Channels) > 1 && found.schema.Channels != want.Channels):
		remedy := ""
		if extra := found.schema.Width() - want.Width(); extra > 0 && extra < want.Width() && found.schema.Channels == 1 {
			remedy = "; name the other columns with --label or --ignore"
		}
		return found, s.errorf("its rows have %s, and %s are expected%s", found.schema.size(), want.size(), remedy)
	}
	found.rows = s.checked(found.rows)
	return found, nil
}

func (s Schema) size() string {
	if s.Channels > 1 {
		return fmt.Sprintf("%d channels of %d values", s.Channels, s.Length)
	}
	return fmt.Sprintf("%d values", s.Length)
}

// Rows passes over the table from its start. A bad row gives a [*data.RecordError], and the rows
// after it still follow.
func (t *Table) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for _, file := range t.files {
			for row, err := range file.rows {
				if !yield(row, err) || isFatal(err) {
					return
				}
			}
		}
	}
}

// ReadAll returns all rows, each with values of its own. It stops at a bad row.
func (t *Table) ReadAll() ([]Row, error) {
	var rows []Row
	for row, err := range t.Rows() {
		if err != nil {
			return nil, err
		}
		row.Values = slices.Clone(row.Values)
		rows = append(rows, row)
	}
	return rows, nil
}

// Close releases the copies of standard input and of pipes.
func (t *Table) Close() (err error) {
	for _, copied := range t.copies {
		err = errors.Join(err, copied.Close())
	}
	t.copies = nil
	return err
}

func isFatal(err error) bool {
	if err == nil {
		return false
	}
	_, inRecord := errors.AsType[*data.RecordError](err)
	return !inRecord
}

// source is one file and how to read it.
type source struct {
	Options
	file      input.File
	name      string
	copied    *os.File  // stands in for a stream
	usualPart string    // of an archive that has several
	spellings spellings // shared by a table's files
}

// rewound returns the file, ready to be opened at its start.
func (s *source) rewound() input.File {
	if s.copied == nil {
		return s.file
	}
	_, _ = s.copied.Seek(0, io.SeekStart) // on macOS, opening /dev/fd shares the offset
	return s.file.At(fmt.Sprintf("/dev/fd/%d", s.copied.Fd()))
}

// errorf reports a fault in the whole file.
func (s *source) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s", s.name, fmt.Sprintf(format, args...))
}

func (s *source) open() (content, error) {
	format, err := s.sniff()
	if err != nil {
		return content{}, err
	}
	switch cmp.Or(s.Format, format) {
	case "npy":
		return s.openArray()
	case "npz":
		return s.openArchive()
	case "ts":
		return s.openSeries()
	case "xlsx":
		return s.openWorkbook()
	case "xls":
		return content{}, s.errorf("an .xls or password-protected workbook cannot be read; save it as .xlsx or CSV")
	}
	return s.openDelimited()
}

func (s *source) sniff() (string, error) {
	r, err := s.rewound().Open()
	if err != nil {
		return "", err
	}
	defer r.Close() //nolint:errcheck // only read
	start, _ := r.Peek(input.PeekBytes)
	switch {
	case npy.IsArray(start):
		return "npy", nil
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		if firstName := start[:min(len(start), 256)]; bytes.Contains(firstName, []byte(".npy")) {
			return "npz", nil
		}
		return "xlsx", nil
	case bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0")):
		return "xls", nil
	}
	for line, err := range s.lines() {
		if text := strings.TrimSpace(line.Text); err != nil || !isSeriesComment(text) { // a fault comes again in reading
			if seriesDirective.MatchString(text) {
				return "ts", nil
			}
			break
		}
	}
	return "", nil
}

func (s *source) lines() iter.Seq2[input.Line, error] {
	return func(yield func(input.Line, error) bool) {
		r, err := s.rewound().OpenText()
		if err != nil {
			yield(input.Line{}, err)
			return
		}
		defer r.Close() //nolint:errcheck // only read
		input.Lines(r.Reader, s.name)(yield)
	}
}

// checked applies the rules that all formats share.
func (s *source) checked(rows iter.Seq2[Row, error]) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for row, err := range rows {
			if err == nil {
				err = s.check(&row)
			}
			if err != nil {
				row = Row{Position: row.Position}
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

func (s *source) check(row *Row) error {
	for i, value := range row.Values {
		switch {
		case math.Abs(value) <= math.MaxFloat64:
		case math.IsNaN(value):
			row.Missing++
		default:
			return row.Errorf("value %d is infinite; make it NaN if it is missing", i+1)
		}
	}
	row.Label, row.Group = standardLabel(row.Label), standardLabel(row.Group)
	switch {
	case s.Labelled && row.Label == "":
		return row.Errorf("the label is missing; fill it in or remove the row")
	case s.Group != "" && row.Group == "":
		return row.Errorf("the group is missing; fill it in or remove the row")
	case s.Labelled:
		return s.spellings.check(row)
	}
	return nil
}
