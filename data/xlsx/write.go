package xlsx

import (
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"time"

	"github.com/xuri/excelize/v2"
)

// plainNumber leaves codes such as 007, and ids too long for a float, as text.
var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d{1,2})?$`)

// Write makes a workbook of one sheet, in which numbers and ISO dates have their types. All else is
// text, and never a formula. It is a value for [table.Extension.Workbook].
func Write(out io.Writer, rows iter.Seq2[[]string, error]) error {
	const dayFormat, momentFormat = 14, 22
	book := excelize.NewFile()
	defer book.Close() //nolint:errcheck // it holds only scratch space
	styles := map[string]int{time.DateOnly: dayFormat, isoDateTime: momentFormat}
	for _, layout := range []string{time.DateOnly, isoDateTime} {
		var err error
		if styles[layout], err = book.NewStyle(&excelize.Style{NumFmt: styles[layout]}); err != nil {
			return err
		}
	}
	sheet, err := book.NewStreamWriter(book.GetSheetName(0))
	if err != nil {
		return err
	}
	line := 0
	for cells, err := range rows {
		if line++; err != nil {
			return err
		}
		if line > excelize.TotalRows {
			return fmt.Errorf("a sheet holds at most %d rows: write to a .csv file", excelize.TotalRows)
		}
		values := make([]any, len(cells))
		for i, cell := range cells {
			values[i] = typed(cell, styles)
		}
		if err := sheet.SetRow("A"+strconv.Itoa(line), values); err != nil {
			return err
		}
	}
	if err := sheet.Flush(); err != nil {
		return err
	}
	return book.Write(out)
}

func typed(cell string, dateStyles map[string]int) any {
	if cell == "" {
		return nil
	}
	if number, err := strconv.ParseFloat(cell, 64); err == nil && plainNumber.MatchString(cell) {
		return number
	}
	for layout, style := range dateStyles {
		if moment, err := time.Parse(layout, cell); err == nil && moment.Year() > 1900 {
			return excelize.Cell{StyleID: style, Value: moment}
		}
	}
	return cell
}
