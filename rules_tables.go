package medley

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/medley/medley/data/table"
	"github.com/medley/medley/internal/samples"
	"github.com/medley/medley/models/rules"
)

// readTables makes a transaction of each row, unless the rows are samples or windows in time.
func (j *ruleJob) readTables(ctx context.Context) error {
	t, err := j.openTable(j.files, table.Options{Mixed: true, Categorical: j.Categorical, Labelled: j.Label != "", Report: j.Report})
	if err != nil {
		return err
	}
	defer t.Close() //nolint:errcheck // only read
	p := emptyPanel(t.Schema)
	for row, err := range t.Rows() {
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		p.append(sourceRow{rules.About{Class: row.Label, Group: row.Group}, whence{Position: row.Position}}, row.Values)
	}
	if t.Channels > 1 || j.Chain || j.symbols.Segment != "" {
		return j.readTableSignals(ctx, t.Schema, p)
	}
	j.symbols.Levels, p.keepsCuts = cmp.Or(j.symbols.Levels, rules.DefaultLevels), true
	for i := range p.columns {
		c := &p.columns[i]
		_, hasCuts := j.symbols.Cuts[c.name]
		if hasCuts && c.texts != nil {
			return fmt.Errorf("%s: the rules take the column %q for numbers, and it holds categories", j.files[0].Name(), c.name)
		}
		// A rule that was written by hand names a state, and has no cuts.
		hasStates := hasCuts || slices.ContainsFunc(rules.States(c.name, j.symbols.Levels), func(state string) bool { return j.sought[state] })
		c.coded = c.texts != nil || !hasStates && (j.Match != "" || rules.AreCodes(c.values))
	}
	return j.addPanel(ctx, p)
}

// emptyPanel has a column for each channel of a table of windows. Without a header, columns go by
// their numbers in the file.
func emptyPanel(schema table.Schema) (p panel) {
	if p.label = oneLine(cmp.Or(schema.Label, "class")); schema.Columns == nil && strings.Trim(p.label, "0123456789") == "" {
		p.label = "column " + p.label
	}
	if schema.Channels > 1 {
		for c := range schema.Channels {
			p.columns = append(p.columns, panelColumn{name: fmt.Sprint("channel ", c+1)})
		}
		return p
	}
	others, number := append([]string{schema.Label, schema.Group}, schema.Ignore...), 0
	for i := range schema.Width() {
		for number++; slices.Contains(others, strconv.Itoa(number)); {
			number++
		}
		p.columns = append(p.columns, panelColumn{name: fmt.Sprint("column ", number), texts: schema.Categories[i]})
		if schema.Columns != nil {
			p.columns[i].name = oneLine(schema.Columns[i])
		}
	}
	return p
}

// readTableSignals takes a table's columns for channels and its rows for samples. Each file and each
// run of one group is a recording. A table of windows is one recording, with its windows end to end.
func (j *ruleJob) readTableSignals(ctx context.Context, schema table.Schema, p panel) error {
	j.symbols.Segment = cmp.Or(j.symbols.Segment, strconv.Itoa(usualSegment))
	length, err := strconv.Atoi(j.symbols.Segment)
	if err != nil {
		return fmt.Errorf("%s is a table, which has no clock: give the segment as a number of rows", j.files[0].Name())
	}
	found := len(p.columns)
	if p.columns = slices.DeleteFunc(p.columns, func(c panelColumn) bool { return c.texts != nil || onlyRises(c.values) }); len(p.columns) < found {
		j.Report.Notef("passing over %d column(s) that hold categories, or only rise as time does", found-len(p.columns))
	}
	if schema.Channels > 1 {
		kept := schema.Length / length * length // so that no segment spans two windows
		if kept == 0 {
			return fmt.Errorf("%s: its windows of %d samples are shorter than a segment", j.files[0].Name(), schema.Length)
		}
		return j.addSignals(ctx, p.signals(0, len(p.rows), schema.Length, kept), float64(length))
	}
	for from, to := 0, 1; to <= len(p.rows); to++ {
		if to == len(p.rows) || p.rows[to].File != p.rows[from].File || p.rows[to].Group != p.rows[from].Group {
			if err := j.addSignals(ctx, p.signals(from, to, 1, 1), float64(length)); err != nil {
				return err
			}
			from = to
		}
	}
	return nil
}

func onlyRises(values []float64) bool {
	return !rules.AreCodes(values) && !math.IsNaN(values[0]) && slices.IsSorted(values)
}

// signals joins the first kept of each row's samples, which number length, over a run of rows.
func (p panel) signals(from, to, length, kept int) signals {
	s := signals{name: p.rows[from].File, label: p.label, rowAt: func(sample float64) sourceRow { return p.rows[from+int(sample)/kept] }}
	for _, c := range p.columns {
		values := c.values[from*length : to*length]
		centre, _ := samples.Typical(values) // so that a large offset costs no precision
		s.channels = append(s.channels, signal{c.name, 1, (to - from) * kept, func(start int, dst []float32) error {
			for i := range dst {
				dst[i] = float32(values[(start+i)/kept*length+(start+i)%kept] - centre)
			}
			return nil
		}})
	}
	return s
}
