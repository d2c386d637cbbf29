package parquet

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// The files are from scripts/fixtures/parquet.py.
func TestValuesAreWhatPyArrowWasGiven(t *testing.T) {
	const want = `text id9 id38 cost key count ward blob at seen vector visits labs nothing
"发热" 123456789 12345678901 1234567890123456.70 "80000000-0000-0000-0000-000000000005" 18446744073709551615 "a" "ab" "03:04:05" "1969-07-20T20:17:40.5" [0.5,null] [{"day":"1960-01-02","dose":2.50}] [{"key":"na","value":null}] null
null -1 -1000000000000000000000000000 -0.05 null null "b" "/w==" null null null [] [] null
`
	for _, name := range []string{"testdata/arrow.parquet", "testdata/spark.parquet"} {
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for record, err := range Cells(bytes.NewReader(content), int64(len(content)), name) {
			if got += strings.Join(record.Cells, " ") + "\n"; err != nil {
				t.Error(err)
			}
		}
		if got != want {
			t.Errorf("%s gave\n%s", name, got)
		}
	}
}

func FuzzCells(f *testing.F) {
	seed, _ := os.ReadFile("testdata/spark.parquet")
	f.Add(seed)
	f.Fuzz(func(t *testing.T, content []byte) {
		for record, err := range Cells(bytes.NewReader(content), int64(len(content)), "f") {
			if err == nil && record.Line > 0 && !json.Valid([]byte("["+strings.Join(record.Cells, ",")+"]")) {
				t.Errorf("row %d is not JSON: %s", record.Line, record.Cells)
			}
		}
	})
}
