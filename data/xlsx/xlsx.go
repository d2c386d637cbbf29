// Package xlsx reads and writes Excel workbooks for package table. It stands apart because its library is large.
package xlsx

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/table"
)

// maxUnzippedBytes is the limit on a workbook's size once it is decompressed.
const maxUnzippedBytes = 2 << 30

// Cells streams the rows of a sheet, or of the first visible one if none is named. A number comes
// as it is stored, not as it is displayed, a date or time in ISO 8601, and a formula as its saved
// result. Cells is a value for [table.Options.Workbook].
func Cells(content io.Reader, name, sheet string) iter.Seq2[table.Record, error] {
	return func(yield func(table.Record, error) bool) {
		if err := stream(content, name, sheet, yield); err != nil {
			yield(table.Record{}, fmt.Errorf("%s: %w", name, err))
		}
	}
}

func stream(content io.Reader, name, sheet string, yield func(table.Record, error) bool) error {
	// With equal limits, the library leaves no temporary copy of a large sheet on disk.
	options := excelize.Options{RawCellValue: true, UnzipSizeLimit: maxUnzippedBytes, UnzipXMLSizeLimit: maxUnzippedBytes}
	book, err := excelize.OpenReader(content, options)
	if err != nil {
		return fmt.Errorf("not a readable .xlsx workbook: %w", err)
	}
	defer book.Close() //nolint:errcheck // only read
	sheets := book.GetSheetList()
	chosen := slices.IndexFunc(sheets, func(have string) bool {
		visible, _ := book.GetSheetVisible(have)
		return sheet == "" && visible || strings.EqualFold(have, sheet)
	})
	switch {
	case len(sheets) == 0:
		return errors.New("a zip file that is neither a workbook nor an .npz archive; unpack it first")
	case chosen < 0:
		return fmt.Errorf("there is no sheet %q; its sheets are %s", sheet, strings.Join(sheets, ", "))
	}
	rows, err := book.Rows(sheets[chosen])
	if err != nil {
		return err
	}
	defer rows.Close() //nolint:errcheck // only read
	dates, err := findDates(book, sheets[chosen])
	if err != nil {
		return err
	}
	defer dates.close()
	for at := (data.Position{File: name, Line: 1}); rows.Next(); at.Line++ {
		cells, err := rows.Columns(options)
		if err != nil || dates.spell(cells) != nil {
			return fmt.Errorf("row %d is damaged", at.Line)
		}
		if !yield(table.Record{Position: at, Cells: cells}, nil) {
			return nil
		}
	}
	return rows.Error()
}
