package table

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// standardLabel makes one label of 1, +1, 1.0 and 1.0e+00, and gives "" for a missing one. Codes
// such as 007 and 250.10 stay as they are, and so do words such as None, which can name a class.
func standardLabel(cell string) string {
	switch cell = strings.TrimSpace(cell); cell {
	case "", "?", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL":
		return ""
	}
	cell = strings.Replace(norm.NFC.String(cell), "−", "-", 1)
	if strings.ContainsAny(cell, ".,+") && !groupedByCommas.MatchString(cell) && wholeLabel.MatchString(cell) {
		value, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
		if err == nil && value == math.Trunc(value) && math.Abs(value) < 1<<53 {
			return strconv.FormatInt(int64(value), 10)
		}
	}
	return cell
}

// Respell returns a column's categories as labels would be spelled, with "" for a missing one. Those
// that differ only as a mistyped label does take the spelling that is commonest among the values.
func Respell(categories []string, values []float64) []string {
	counts, usual := make([]int, len(categories)), map[string]int{}
	for _, value := range values {
		if !math.IsNaN(value) {
			counts[int(value)]++
		}
	}
	plain := make([]string, len(categories))
	for code, text := range categories {
		plain[code] = Plainest(standardLabel(text))
		if other, seen := usual[plain[code]]; !seen || counts[code] > counts[other] {
			usual[plain[code]] = code
		}
	}
	for code := range plain {
		plain[code] = standardLabel(categories[usual[plain[code]]])
	}
	return plain
}

// Plainest is equal for labels that differ only in letter case, spacing or a final full stop.
// It leaves short codes alone: A and a are different heartbeats, and Aa and aa different genotypes.
func Plainest(label string) string {
	if plain := strings.TrimSuffix(nameKey(norm.NFKC.String(label)), "."); utf8.RuneCountInString(plain) >= 3 || plain == "no" {
		return plain
	}
	return label
}

var wholeLabel = regexp.MustCompile(`^[-+]?(0|[1-9]\d*)([.,]\d+([eE][-+]?\d+)?)?$`)

// spellings holds the first row of each label, under the label itself and under its plainest form.
type spellings map[string]Row

// check refuses a label that is probably another one mistyped, since it would become a class of its own.
func (s spellings) check(row *Row) error {
	if first, seen := s[row.Label]; seen && first.Label == row.Label {
		return nil
	}
	plain := Plainest(row.Label)
	if first, seen := s[plain]; seen && first.Label != row.Label {
		return row.Errorf("the label differs from that at %v only in letter case, spacing or a full stop; spell them alike, or clearly apart", first.Position)
	}
	first := Row{Position: row.Position, Label: strings.Clone(row.Label)}
	s[plain], s[first.Label] = first, first
	return nil
}
