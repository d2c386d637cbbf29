package medley

import (
	"context"
	"fmt"
	"math"

	"github.com/medley/medley/data/table"
	"github.com/medley/medley/models/gmmgan"
	"github.com/medley/medley/models/rules"
)

// panel has a value for each channel or column in each segment or row.
type panel struct {
	columns   []panelColumn
	rows      []sourceRow
	label     string // what its classes are called
	keepsCuts bool   // for the rules to take to new data
}

type panelColumn struct {
	name   string
	values []float64
	coded  bool     // each value is an item, and is not cut into states
	texts  []string // that the values stand for, if any
}

// sourceRow is what is known of a row or a segment besides its values.
type sourceRow struct {
	rules.About
	whence
}

// append shares a row's values out evenly: one to a column, or a window to a channel.
func (p *panel) append(row sourceRow, values []float64) {
	p.rows = append(p.rows, row)
	each := len(values) / len(p.columns)
	for c := range p.columns {
		p.columns[c].values = append(p.columns[c].values, values[c*each:][:each]...)
	}
}

// addPanel makes a transaction of each row. The real rows alone decide where states end.
func (j *ruleJob) addPanel(ctx context.Context, p panel) error {
	var itemOf []func(value float64) string
	for _, c := range p.columns {
		if c.coded {
			itemOf = append(itemOf, j.codesOf(c))
		} else {
			itemOf = append(itemOf, j.statesOf(c, p.keepsCuts))
		}
	}
	if j.Expand > 0 {
		if err := j.expand(ctx, &p); err != nil {
			return fmt.Errorf("cannot expand %s: %w", p.rows[0].File, err)
		}
	}
	var items []string
	for i, row := range p.rows {
		items = items[:0]
		for c, column := range p.columns {
			if item := itemOf[c](column.values[i]); item != "" {
				items = append(items, item)
			}
		}
		if row.Class != "" {
			items = append(items, j.category(p.label, row.Class))
		}
		if len(items) > 0 { // a gap is no evidence, and would raise every lift
			j.add(items, row.About, row.whence)
		}
	}
	return nil
}

// codesOf returns what names a column's values, with "" for a missing one.
func (j *ruleJob) codesOf(c panelColumn) func(float64) string {
	items, texts := map[float64]string{}, c.texts
	if texts != nil {
		texts = table.Respell(texts, c.values)
	}
	return func(value float64) string {
		item, known := items[value]
		if known || math.IsNaN(value) {
			return item
		}
		text := rules.Code(value)
		if texts != nil {
			text = texts[int(value)]
		}
		if text != "" {
			item = j.category(c.name, text)
		}
		items[value] = item
		return item
	}
}

// statesOf returns what names a channel's states, with "" for a missing value or a constant channel.
func (j *ruleJob) statesOf(c panelColumn, keepCuts bool) func(float64) string {
	cuts := j.symbols.Cuts[c.name]
	if cuts == nil {
		cuts = rules.NewCuts(c.values, j.symbols.Levels)
	}
	if cuts == nil {
		return func(float64) string { return "" }
	}
	if keepCuts {
		j.symbols.Cuts[c.name] = cuts
	}
	states := rules.States(c.name, len(cuts)+1)
	j.transactions.Declare(states...)
	for _, state := range states {
		j.origins[state] = origin{source: c.name}
	}
	return func(value float64) string {
		if level := cuts.Level(value); level >= 0 {
			return states[level]
		}
		return ""
	}
}

// expand trains a GMM-GAN on the rows, and adds synthetic ones with the same shares of the classes.
func (j *ruleJob) expand(ctx context.Context, p *panel) error {
	if err := j.needDevice(); err != nil {
		return err
	}
	schema, rows := table.Schema{Channels: 1, Length: len(p.columns), Categories: map[int][]string{}}, make([]table.Row, len(p.rows))
	for c, column := range p.columns {
		if column.texts != nil {
			schema.Categories[c] = column.texts
		}
		for i, row := range p.rows {
			rows[i].Position, rows[i].Label, rows[i].Values = row.Position, row.Class, append(rows[i].Values, column.values[i])
		}
	}
	model, err := gmmgan.Train(ctx, j.device, gmmgan.Source{Schema: schema}, rows, gmmgan.Options{Kind: table.Features, Steps: j.ExpandSteps, Seed: j.Seed, Report: j.Report})
	if err != nil {
		return err
	}
	defer model.Close()
	// Copies stay, since no row is written, and avoiding them would bend the counts.
	request := gmmgan.Request{Counts: model.Like(int(math.Round(j.Expand * float64(len(rows))))), Seed: j.Seed, AllowCopies: true, Report: j.Report}
	for row, err := range model.Sample(ctx, request) {
		if err != nil {
			return err
		}
		p.append(sourceRow{About: rules.About{Class: row.Label, Synthetic: true}}, row.Values)
	}
	j.Report.Notef("added %d synthetic transactions to %d real ones; every measure counts both", len(p.rows)-len(rows), len(rows))
	return nil
}
