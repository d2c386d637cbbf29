package xlsx_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/table"
	"github.com/medley/medley/data/xlsx"
)

func TestWorkbookFromOpenpyxl(t *testing.T) {
	for sheet, want := range map[string]string{
		"":      "[weight smoker share] [{testdata/visits.xlsx:4 sick [80.123456 1 0.25]} {testdata/visits.xlsx:6 1 [1234.5 0 NaN]}]",
		"notes": `visits.xlsx:3: column 2 ("weight") holds text`,
		"other": "its sheets are Old, Visits, Notes",
	} {
		got, err := read(sheet)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("sheet %q: got %s, want %s", sheet, got, want)
		}
	}
}

func read(sheet string) (string, error) {
	opened, err := table.Open([]input.File{{Path: "testdata/visits.xlsx"}}, table.Options{Label: "outcome", Sheet: sheet, Workbook: xlsx.Cells})
	if err != nil {
		return "", err
	}
	rows, err := opened.ReadAll()
	var lines []string
	for _, row := range rows {
		lines = append(lines, fmt.Sprintf("{%v %s %v}", row.Position, row.Label, row.Values))
	}
	return fmt.Sprint(opened.Columns, lines), err
}
