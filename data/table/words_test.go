package table_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/table"
)

func TestWords(t *testing.T) {
	for content, want := range map[string]string{
		"age,sex\n34,F\n?, M\n":     "[age sex] 34:false F:true :false M:true",
		"cap,smell\nbell,None\n":    "[cap smell] bell:true None:false",
		"bell,1.0\nbell,2\nflat,\n": "[] bell:true 1:false bell:true 2:false flat:true :false",
		"bell,foul\nbell,sweet\n":   "[] bell:true foul:true bell:true sweet:true",
	} {
		path := filepath.Join(t.TempDir(), "table.csv")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		opened, err := table.Open([]input.File{{Path: path}}, table.Options{Words: true})
		if err != nil {
			t.Fatal(err)
		}
		rows, err := opened.ReadAll()
		got := fmt.Sprint(opened.Columns)
		for _, row := range rows {
			for i, cell := range row.Cells {
				got += fmt.Sprintf(" %s:%v", table.Category(cell), row.IsWord(i))
			}
		}
		if got != want || err != nil {
			t.Errorf("%q gives %s and %v, want %s", content, got, err, want)
		}
	}
}
