package table

import (
	"errors"
	"math"
	"slices"
	"strings"
)

// heading is what the first rows tell of a file's columns.
type heading struct {
	width int
	names []string // nil without a header
	// classesFirst: the first column could be a label. likeUCR: it is unlike all of many others.
	classesFirst, likeUCR bool
}

// kind is what a cell holds.
type kind int

const (
	empty kind = iota
	text
	whole
	fraction
)

func classify(cell string) (kind, float64) {
	value, err := notation{decimalPoint: true}.parse(cell)
	switch {
	case errors.Is(err, errText):
		return text, 0
	case math.IsNaN(value):
		return empty, 0
	case err == nil && value == math.Trunc(value):
		return whole, value
	}
	return fraction, value
}

// contents returns a record's numbers, and counts its cells of text.
func (r Record) contents() (numbers []float64, texts int) {
	for _, cell := range r.Cells {
		switch kind, value := classify(cell); kind {
		case text:
			texts++
		case whole, fraction:
			numbers = append(numbers, value)
		}
	}
	return numbers, texts
}

// columnHas reports whether any of the records has a cell of one of the kinds in the column.
func columnHas(records []Record, column int, kinds ...kind) bool {
	return slices.ContainsFunc(records, func(record Record) bool {
		kind, _ := classify(record.cell(column))
		return slices.Contains(kinds, kind)
	})
}

// findHeading passes over titles and the header, and returns the records that follow them.
func (s *source) findHeading(records []Record, sheet bool) (heading, []Record) {
	for len(records) > 1 && s.isTitle(records[0], records[1:]) {
		records = records[1:]
		s.Report.Notef("%s: passing over a title above line %d", s.name, records[0].Line)
	}
	var h heading
	if first := records[0]; s.isHeader(first, records[1:]) {
		records, h.width = records[1:], first.filled()
		for _, name := range first.Cells[:h.width] {
			h.names = append(h.names, strings.TrimSpace(name))
		}
		h.names[0] = strings.TrimPrefix(h.names[0], "# ") // as numpy.savetxt writes it
		return h, records
	}
	h.width = usualWidth(records, sheet)
	h.classesFirst = h.width > 1 && !columnHas(records, 0, fraction)
	const shortestSeries = 15 // in the UCR archive
	h.likeUCR = h.classesFirst && h.width > shortestSeries
	for column := 1; column < h.width && h.likeUCR; column++ {
		h.likeUCR = columnHas(records, column, fraction) || !columnHas(records, column, whole)
	}
	return h, records
}

// usualWidth is the commonest number of cells, less those that are empty in every record.
func usualWidth(records []Record, sheet bool) int {
	counts, usual, filled := map[int]int{}, 0, 0
	for _, record := range records {
		width := len(record.Cells)
		if counts[width]++; counts[width] > counts[usual] {
			usual = width
		}
	}
	for _, record := range records {
		if sheet || len(record.Cells) == usual {
			filled = max(filled, record.filled())
		}
	}
	return filled
}

// isTitle recognises a few words above a wider header, or a line of text above much wider rows.
func (s *source) isTitle(record Record, below []Record) bool {
	numbers, texts := record.contents()
	if first, _ := classify(record.cell(0)); first != text && len(numbers) > 0 || texts == 0 {
		return false
	}
	const mostTitles = 20
	for i, later := range below[:min(len(below), mostTitles)] {
		laterNumbers, laterTexts := later.contents()
		if len(laterNumbers) == 0 && laterTexts > texts+len(numbers) && i+1 < len(below) && s.isHeader(later, below[i+1:]) {
			return true
		}
		if len(laterNumbers) > 1 {
			return len(numbers) == 0 && later.filled() > 2*record.filled()
		}
	}
	return false
}

func (s *source) isHeader(record Record, below []Record) bool {
	numbers, texts := record.contents()
	if s.Format == "ucr" {
		return false
	}
	names := append([]string{s.Label, s.Group}, s.Ignore...)
	if s.Schema != nil {
		names = slices.Concat(names, []string{s.Schema.Label}, s.Schema.Columns[:min(len(s.Schema.Columns), 8)])
	}
	aboveNumbers := false
	for column, cell := range record.Cells {
		if kind, _ := classify(cell); kind != text {
			continue
		}
		if slices.ContainsFunc(names, func(name string) bool { return sameName(name, cell) }) {
			return true
		}
		aboveNumbers = aboveNumbers || columnHas(below, column, whole, fraction)
	}
	rising := slices.IsSorted(numbers) && len(slices.Compact(slices.Clone(numbers))) == len(numbers)
	if len(numbers) == 0 || aboveNumbers {
		return texts > 0 && (texts >= len(numbers) || rising) // times or wavelengths can be names
	}
	// What pandas writes for unnamed columns, or evenly spaced numbers beside a name.
	counts := len(numbers) > 1 && numbers[0] == 0 && numbers[1] == 1
	if !rising || !evenlySpaced(numbers) || !counts && (texts == 0 || len(numbers) < 8) || len(below) == 0 {
		return false
	}
	next, _ := below[0].contents()
	return record.cell(0) == "" || len(numbers) > 2 && !evenlySpaced(next) && columnHas(below, record.filled()/2, fraction)
}

func evenlySpaced(numbers []float64) bool {
	for i := 2; i < len(numbers); i++ {
		if step := numbers[1] - numbers[0]; math.Abs(numbers[i]-numbers[i-1]-step) > 1e-6*math.Abs(step) {
			return false
		}
	}
	return true
}
