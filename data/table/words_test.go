package table_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/table"
)

func TestHeaderAboveOnlyWords(t *testing.T) {
	for content, want := range map[string]string{
		"cap,smell\nbell,foul\n":  "[cap smell] map[0:[bell] 1:[foul]]",
		"bell,foul\nbell,sweet\n": "[] map[0:[bell] 1:[foul sweet]]",
	} {
		path := filepath.Join(t.TempDir(), "table.csv")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		opened, err := table.Open([]input.File{{Path: path}}, table.Options{Mixed: true})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(opened.Columns, opened.Categories); got != want {
			t.Errorf("%q gives %s, want %s", content, got, want)
		}
	}
}
