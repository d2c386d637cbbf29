package recommend

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/medley/medley/data/graph"
)

// bins is how many parts of equal size a column of amounts is cut into.
const bins = 5

// features numbers what stays can have in common: a column's value, a bin of amounts, or a condition.
type features struct {
	columns []featureColumn
	numbers map[featureKey]int32
}

type featureKey struct {
	column int // -1 for a condition, whichever column it is in
	value  string
}

type featureColumn struct {
	*column
	cuts       []float64 // nil unless it holds amounts
	features   [][]int32 // by value
	conditions [][]string
}

var (
	codeColumn = regexp.MustCompile(`(?i)(^|[_ ])(id|code|type)$`)
	interval   = regexp.MustCompile(`^\[(\d+)-(\d+)\)$`)
)

func newFeatures(columns []*column) *features {
	f := &features{numbers: map[featureKey]int32{}}
	for index, c := range columns {
		fc := featureColumn{column: c, features: make([][]int32, len(c.values)), conditions: make([][]string, len(c.values))}
		ofConditions := conditionName.MatchString(bare(c.name))
		if amounts := numbersOf(c); amounts != nil && len(c.values) > bins && !ofConditions && !codeColumn.MatchString(c.name) {
			slices.Sort(amounts)
			for i := 1; i < bins; i++ {
				fc.cuts = append(fc.cuts, amounts[i*len(amounts)/bins])
			}
		}
		for i, value := range c.values {
			keys := fc.keys(index, value)
			if ofConditions {
				fc.conditions[i] = splitList(value)
				keys = conditionKeys(fc.conditions[i])
			}
			for _, key := range keys {
				if _, ok := f.numbers[key]; !ok {
					f.numbers[key] = int32(len(f.numbers))
				}
				fc.features[i] = append(fc.features[i], f.numbers[key])
			}
		}
		f.columns = append(f.columns, fc)
	}
	return f
}

func (c featureColumn) keys(index int, value string) []featureKey {
	amount, isNumber := number(value)
	switch {
	case isMissing(value) || c.cuts != nil && !isNumber:
		return nil
	case c.cuts != nil:
		bin, _ := slices.BinarySearch(c.cuts, amount)
		value = strconv.Itoa(bin)
	case isNumber:
		value = strconv.FormatFloat(amount, 'g', -1, 64)
	}
	return []featureKey{{index, graph.Fold(value)}}
}

func conditionKeys(names []string) (keys []featureKey) {
	for _, name := range names {
		keys = append(keys, featureKey{-1, strings.Join(wordingOf(name).words, "|")})
	}
	return keys
}

func (f *features) ofRow(row int) (features []int32, conditions []string) {
	for _, c := range f.columns {
		features, conditions = append(features, c.features[c.cells[row]]...), append(conditions, c.conditions[c.cells[row]]...)
	}
	return features, conditions
}

// ofField returns nothing for a value that no stay has. An age of 72 is found in the class [70-80).
func (f *features) ofField(name, value string) []int32 {
	index := slices.IndexFunc(f.columns, func(c featureColumn) bool { return bare(c.name) == bare(name) })
	if index < 0 {
		return nil
	}
	if amount, ok := number(value); ok {
		for _, class := range f.columns[index].values {
			if ends := interval.FindStringSubmatch(class); ends != nil {
				low, _ := number(ends[1])
				if high, _ := number(ends[2]); low <= amount && amount < high {
					value = class
				}
			}
		}
	}
	return f.lookUp(f.columns[index].keys(index, value))
}

func (f *features) lookUp(keys []featureKey) (found []int32) {
	for _, key := range keys {
		if feature, ok := f.numbers[key]; ok {
			found = append(found, feature)
		}
	}
	return found
}

// number takes a comma for a decimal point. Amounts are only ranked, so a thousands mark does little harm.
func number(value string) (float64, bool) {
	x, err := strconv.ParseFloat(strings.Replace(value, ",", ".", 1), 64)
	return x, err == nil && !math.IsNaN(x) && !math.IsInf(x, 0)
}

// numbersOf returns the column's cells that are not missing, or nil unless all of those are numbers.
func numbersOf(c *column) (numbers []float64) {
	parsed := make([]float64, len(c.values))
	for i, value := range c.values {
		var ok bool
		if parsed[i], ok = number(value); isMissing(value) {
			parsed[i] = math.NaN()
		} else if !ok {
			return nil
		}
	}
	for _, value := range c.cells {
		if !math.IsNaN(parsed[value]) {
			numbers = append(numbers, parsed[value])
		}
	}
	return numbers
}
