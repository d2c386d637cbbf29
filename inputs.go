package medley

import (
	"cmp"
	"fmt"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/medley/medley/data/input"
)

// inputs lists the files behind the names.
func (r Reading) inputs(names []string) ([]input.File, error) {
	encoding, err := htmlindex.Get(cmp.Or(r.Encoding, "utf-8"))
	if err != nil {
		return nil, UsageError{fmt.Errorf("unknown encoding %q: use a name such as gbk, big5, windows-1252 or utf-16le", r.Encoding)}
	}
	files, err := input.Expand(names)
	if name, _ := htmlindex.Name(encoding); name != "utf-8" { // whose decoder would hide faults
		for i := range files {
			files[i].Encoding = encoding
		}
	}
	return files, err
}
