// Package parquet reads Parquet files for package notes. It stands apart because its library is large.
package parquet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/parquet-go/parquet-go"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/table"
)

// Cells streams the columns' names, and then each row's values as JSON. A row's line is its number from 1.
func Cells(content io.ReaderAt, size int64, name string) iter.Seq2[table.Record, error] {
	return func(yield func(table.Record, error) bool) {
		var reader *parquet.Reader //nolint:staticcheck // its successor needs the schema at compile time
		var file *parquet.File
		err := guard(func() (err error) {
			file, err = parquet.OpenFile(content, size, parquet.SkipBloomFilters(true), parquet.SkipPageIndex(true))
			if err == nil {
				reader = parquet.NewReader(file)
			}
			return err
		})
		if err != nil {
			yield(table.Record{}, fmt.Errorf("%s: the Parquet file is damaged, cut short or encrypted", name))
			return
		}
		defer reader.Close() //nolint:errcheck // only read
		columns, record := reader.Schema().Fields(), table.Record{Position: data.Position{File: name}}
		for _, column := range columns {
			record.Cells = append(record.Cells, column.Name())
		}
		schema, rows := parquet.NewSchema("", plainField{file.Root()}), make([]parquet.Row, 1)
		for more := yield(record, nil); more; more = yield(record, err) {
			record.Line++
			row := map[string]any{}
			err = guard(func() error {
				if n, err := reader.ReadRows(rows); n == 0 {
					return cmp.Or(err, io.ErrNoProgress)
				}
				return schema.Reconstruct(&row, rows[0])
			})
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(table.Record{}, fmt.Errorf("%s: row %d is damaged", name, record.Line))
				}
				return
			}
			err = encode(&record, columns, row)
		}
	}
}

// guard turns the panics that the library meets damaged files with into errors.
func guard(call func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("damaged")
		}
	}()
	return call()
}

func encode(record *table.Record, columns []parquet.Field, row map[string]any) error {
	for i, column := range columns {
		cell, err := json.Marshal(row[column.Name()])
		if errors.Is(err, errNotText) {
			return record.Errorf("column %d is not UTF-8 text", i+1)
		} else if err != nil {
			return record.Errorf("column %d has no form in JSON", i+1)
		}
		record.Cells[i] = string(cell)
	}
	return nil
}
