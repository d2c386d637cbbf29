package medlars

import (
	"encoding/csv"
	"fmt"
	"iter"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/medley/medley/data/input"
)

// Judgements hold, for each query, the positive grade of each relevant record.
type Judgements map[string]map[string]float64

var heading = regexp.MustCompile(`(?i)^(qid|(query|topic|question)[-_ ]?(id)?)$`)

// ReadJudgements reads lines of "query record", "query record grade" or TREC's "query 0 record grade".
// Tabs, commas, semicolons or spaces part the cells, and there may be a header.
func ReadJudgements(lines iter.Seq2[input.Line, error], name string) (Judgements, error) {
	gold, width := Judgements{}, 0
	for line, err := range lines {
		if err != nil {
			return nil, err
		}
		cells := cellsOf(line.Text)
		if len(cells) == 0 || strings.HasPrefix(cells[0], "#") || len(gold) == 0 && heading.MatchString(cells[0]) {
			continue
		}
		if width == 0 {
			width = len(cells)
		}
		if len(cells) != width || width < 2 || width > 4 || slices.Contains(cells, "") {
			return nil, line.Errorf(`a judgement is "query 0 record grade", "query record grade" or "query record", in the same form on every line`)
		}
		query, record, grade := cells[0], cells[max(width-2, 1)], 1.0
		if width > 2 {
			if grade, err = strconv.ParseFloat(cells[width-1], 64); err != nil || math.IsNaN(grade) || math.IsInf(grade, 0) {
				return nil, line.Errorf("the last cell is a judgement's grade, and must be a number")
			}
		}
		if grade <= 0 {
			continue
		}
		if gold[query] == nil {
			gold[query] = map[string]float64{}
		}
		gold[query][record] = max(gold[query][record], grade)
	}
	if len(gold) == 0 {
		return nil, fmt.Errorf("%s judges no record to be relevant", name)
	}
	return gold, nil
}

func cellsOf(line string) []string {
	line = strings.Trim(line, " \t,;")
	for _, separator := range "\t;," {
		r := csv.NewReader(strings.NewReader(line))
		r.Comma = separator
		if cells, err := r.Read(); err == nil && len(cells) > 1 {
			for i := range cells {
				cells[i] = strings.TrimSpace(cells[i])
			}
			return cells
		}
	}
	return strings.Fields(line)
}
