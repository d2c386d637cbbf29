package table

import (
	"maps"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A column of more texts than guessedCategories, or whose texts seldom come twice, probably holds
// names, dates or notes. It is taken only if the options name it.
const guessedCategories, mostCategories = 100, 1000

// census counts what a column holds.
type census struct {
	texts, numbers int
	spellings      map[string]bool // at most one more than mostCategories
}

// categoryText keeps a cell as it is spelt, so that it can be written back.
func categoryText(cell string) string { return norm.NFC.String(strings.TrimSpace(cell)) }

func (c *census) add(cell string) {
	cell = categoryText(cell)
	switch kind, _ := classify(cell); {
	case kind == text || strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false"):
		c.texts++
	case kind != empty:
		c.numbers++
	}
	if len(c.spellings) <= mostCategories && !c.spellings[cell] {
		c.spellings[strings.Clone(cell)] = true
	}
}

// isText is false where texts are fewer than numbers: they are then slips, which reading reports.
func (c *census) isText() bool { return c.texts > 0 && c.texts >= c.numbers }

func (c *census) seemsFreeText() bool {
	const few = 5
	return len(c.spellings) > guessedCategories || len(c.spellings) > few && 2*len(c.spellings) > c.texts+c.numbers
}

// findCategories gives the file the codes of its categories, and returns their texts. With Mixed, the
// first file decides which columns have them, and each adds its texts. A missing cell is one more text.
func (s *source) findCategories(g *gridFile) (categories map[int][]string, err error) {
	if s.Schema != nil {
		categories = s.Schema.Categories
	}
	if s.Mixed && (s.Schema == nil || categories != nil) {
		if categories, err = s.addCategories(g, categories); err != nil {
			return nil, err
		}
	}
	g.codes, g.mixed = make([]map[string]int, len(g.values)), s.Mixed
	for i := range g.codes {
		if len(categories[i]) > 0 {
			g.codes[i] = map[string]int{}
		}
		for code, text := range categories[i] {
			g.codes[i][text] = code
		}
	}
	return categories, nil
}

func (s *source) addCategories(g *gridFile, categories map[int][]string) (map[int][]string, error) {
	named := map[int]bool{}
	for _, name := range s.Categorical {
		column, err := g.find(name)
		if err != nil {
			return nil, s.errorf("%v", err)
		}
		if named[column] = true; !slices.Contains(g.values, column) {
			return nil, s.errorf("--categorical names %q, which is not a column of values", name)
		}
	}
	columns, err := g.takeCensus()
	if err != nil {
		return nil, err
	}
	for i, c := range columns {
		column, known := g.values[i], categories[i]
		switch {
		case known == nil && (s.Schema != nil || !named[column] && !c.isText()):
			continue
		case known == nil && !named[column] && c.seemsFreeText():
			return nil, s.errorf("column %s has so many different texts that it may identify rows; pass over it with --ignore, or name it with --categorical", g.describe(column))
		case categories == nil:
			categories = map[int][]string{}
		}
		for _, text := range known {
			delete(c.spellings, text)
		}
		if categories[i] = append(known, slices.Sorted(maps.Keys(c.spellings))...); len(categories[i]) > mostCategories {
			return nil, s.errorf("column %s has more than %d categories; pass over it with --ignore", g.describe(column), mostCategories)
		}
	}
	return categories, nil
}

func (g *gridFile) takeCensus() ([]census, error) {
	columns := make([]census, len(g.values))
	for i := range columns {
		columns[i].spellings = map[string]bool{}
	}
	for record, err := range g.body {
		if err != nil {
			return nil, err
		}
		for i, column := range g.values {
			columns[i].add(record.cell(column))
		}
	}
	return columns, nil
}

// code takes a text that the schema lacks for a missing value.
func (g *gridFile) code(i int, cell string) float64 {
	if code, known := g.codes[i][categoryText(cell)]; known {
		return float64(code)
	}
	return math.NaN()
}
