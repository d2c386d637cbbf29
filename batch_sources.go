package medley

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/jsonl"
	"github.com/medley/medley/data/table"
)

// documents is [deal] for the documents in the job's files.
func (j *predictionJob) documents(files []input.File) corpus.Stream {
	return deal(j, documentSource(files, j.Reading.documents))
}

func documentSource(files []input.File, read func([]input.File) corpus.Stream) source[data.Document] {
	size := func(doc data.Document) int {
		size := len(doc.Text) + 32*len(doc.Entities)
		for _, field := range doc.Fields {
			size += len(field)
		}
		return size
	}
	// brat's two files for a document must be read together.
	paired := slices.ContainsFunc(files, func(file input.File) bool { return input.Extension(file.Path) == ".ann" })
	return source[data.Document]{read: read, size: size, parse: jsonl.Parse, apart: !paired}
}

// rowSource lacks only a way to read files.
func rowSource(schema table.Schema) source[table.Row] {
	return source[table.Row]{
		size:  func(row table.Row) int { return len(row.Values) },
		parse: func(line input.Line) (table.Row, error) { return parseRow(line, schema) },
	}
}

// parseRow reads {"values": ...}: a list, a list for each channel, or an object with the columns'
// names. A null is a missing value.
func parseRow(line input.Line, schema table.Schema) (table.Row, error) {
	row := table.Row{Position: line.Position}
	var record struct{ Values json.RawMessage }
	var flat []*float64
	var channels [][]*float64
	var named map[string]json.RawMessage
	_ = json.Unmarshal([]byte(line.Text), &record) // without values, it fits no form below
	switch {
	case json.Unmarshal(record.Values, &flat) == nil:
	case json.Unmarshal(record.Values, &channels) == nil:
		if slices.ContainsFunc(channels, func(channel []*float64) bool { return len(channel) != schema.Length }) {
			return row, row.Errorf("each channel must have %d values", schema.Length)
		}
		flat = slices.Concat(channels...)
	case schema.Columns != nil && json.Unmarshal(record.Values, &named) == nil:
		flat = make([]*float64, len(schema.Columns))
		for i, name := range schema.Columns {
			if json.Unmarshal(named[name], &flat[i]) != nil {
				return row, row.Errorf("%q is not among the values, or is neither a number nor null", name)
			}
		}
	default:
		return row, row.Errorf(`no "values" field that is a list of numbers`)
	}
	if len(flat) != schema.Width() {
		return row, row.Errorf("it has %d values, and %d are expected", len(flat), schema.Width())
	}
	for _, value := range flat {
		if value == nil {
			value, row.Missing = new(math.NaN()), row.Missing+1
		}
		row.Values = append(row.Values, *value)
	}
	return row, nil
}
