package xlsx_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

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

func cellsOf(t *testing.T, content []byte) (rows []string) {
	t.Helper()
	for record, err := range xlsx.Cells(bytes.NewReader(content), "book", "") {
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, strings.Join(record.Cells, "|"))
	}
	return rows
}

func TestDatesFromOpenpyxlAreISOText(t *testing.T) {
	want := []string{"2024-03-01|2023-12-31T23:59:58|08:30:00|1.5", "", "1950-06-02|2001-02-03|45000|0.1234567890123456|7"}
	for _, name := range []string{"dates", "dates1904"} {
		content, err := os.ReadFile("testdata/" + name + ".xlsx")
		if got := cellsOf(t, content); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, want)
		}
	}
}

func TestWrittenCellsKeepTheirTypesAndAreNoFormulas(t *testing.T) {
	cells := []string{"=1+1", "007", "-2.5", "", "2024-03-01", "2024-03-01T08:30:00", "12345678901234567890"}
	var out bytes.Buffer
	if err := xlsx.Write(&out, func(yield func([]string, error) bool) { yield(cells, nil) }); err != nil {
		t.Fatal(err)
	}
	if got := cellsOf(t, out.Bytes()); got[0] != strings.Join(cells, "|") {
		t.Errorf("read back %q", got)
	}
	book, err := excelize.OpenReader(&out)
	if err != nil {
		t.Fatal(err)
	}
	for cell, isText := range map[string]bool{"A1": true, "B1": true, "C1": false, "E1": false, "G1": true} {
		formula, _ := book.GetCellFormula("Sheet1", cell)
		if kind, _ := book.GetCellType("Sheet1", cell); formula != "" || (kind == excelize.CellTypeInlineString) != isText {
			t.Errorf("%s has type %v and formula %q", cell, kind, formula)
		}
	}
}
