package corpus

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/notes"
)

func TestSkimmedDocumentsFinishAsTheyAreRead(t *testing.T) {
	var files []input.File
	for i, content := range []string{
		"{\"text\":\"a\",\"body\":\"b\",\"key\":7}\r\n\n{\"text\":\n\xff\n{\"text\":\"c\",\"entities\":[{\"label\":\"x\",\"spans\":[[0,1]]}]}\n",
		`[{"text":"listed","key":8}]`, "plain\nlines\n",
	} {
		files = append(files, input.File{Path: filepath.Join(t.TempDir(), fmt.Sprint(i))})
		if err := os.WriteFile(files[i].Path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, options := range []Options{{}, {Group: "key"}, {Notes: notes.Options{Text: "body", ID: "key"}}} {
		var read, finished []any
		for doc, err := range options.Read(files) {
			if read = append(read, fmt.Sprint(err)); err == nil {
				read = append(read, doc)
			}
		}
		for doc, err := range options.Skim(files) {
			if err == nil {
				doc, err = options.Parser().Finish(doc)
			}
			if finished = append(finished, fmt.Sprint(err)); err == nil {
				finished = append(finished, doc)
			}
		}
		if diff := cmp.Diff(read, finished); diff != "" || len(read) < 6 {
			t.Errorf("%+v: %d results: %s", options, len(read), diff)
		}
	}
}
