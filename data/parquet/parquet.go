// Package parquet reads Parquet files for package notes. It stands apart because its library is large.
package parquet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/table"
)

const (
	secondsPerDay = 24 * 60 * 60
	localTime     = "2006-01-02T15:04:05.999999999"
)

// Cells streams the columns' names, and then each row's values as JSON. A row's line is its number from 1.
func Cells(content io.ReaderAt, size int64, name string) iter.Seq2[table.Record, error] {
	return func(yield func(table.Record, error) bool) {
		var reader *parquet.Reader //nolint:staticcheck // its successor needs the schema at compile time
		err := guard(func() error {
			file, err := parquet.OpenFile(content, size, parquet.SkipBloomFilters(true), parquet.SkipPageIndex(true))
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
		for more := yield(record, nil); more; more = yield(record, err) {
			record.Line++
			row := map[string]any{}
			if err = guard(func() error { return reader.Read(&row) }); err != nil {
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
		value := plain(row[column.Name()], column)
		if text, ok := value.(string); ok && !utf8.ValidString(text) {
			if column.Type().LogicalType() != nil {
				return record.Errorf("column %d is not UTF-8 text", i+1)
			}
			value = []byte(text)
		}
		cell, err := json.Marshal(value)
		if err != nil {
			return record.Errorf("column %d has no form in JSON", i+1)
		}
		record.Cells[i] = string(cell)
	}
	return nil
}

// plain gives dates and times the form that people write, and takes NaN for missing.
func plain(value any, column parquet.Field) any {
	var whole int64
	switch v := value.(type) {
	case float32:
		return finite(value, float64(v))
	case float64:
		return finite(value, v)
	case deprecated.Int96: // a time as Spark writes it: nanoseconds, and a Julian day
		const julianEpoch = 2440588
		return time.Unix((int64(v[2])-julianEpoch)*secondsPerDay, int64(v[1])<<32|int64(v[0])).UTC().Format(localTime)
	case int32:
		whole = int64(v)
	case int64:
		whole = v
	default:
		return value
	}
	if !column.Leaf() || column.Type().LogicalType() == nil {
		return value
	}
	switch logical := column.Type().LogicalType().Value.(type) {
	case *format.DateType:
		return time.Unix(whole*secondsPerDay, 0).UTC().Format(time.DateOnly)
	case *format.TimestampType:
		return timestamp(whole, logical)
	}
	return value
}

func finite(value any, number float64) any {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return nil
	}
	return value
}

func timestamp(count int64, logical *format.TimestampType) string {
	moment := time.Unix(0, count)
	switch logical.Unit.Value.(type) {
	case *format.MilliSeconds:
		moment = time.UnixMilli(count)
	case *format.MicroSeconds:
		moment = time.UnixMicro(count)
	}
	if logical.IsAdjustedToUTC {
		return moment.UTC().Format(time.RFC3339Nano)
	}
	return moment.UTC().Format(localTime)
}
