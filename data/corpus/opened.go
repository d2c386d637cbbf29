package corpus

import (
	"cmp"

	"github.com/medley/medley/data/input"
)

// ReadOpen streams the documents of a file that is open as r, from which nothing has been taken.
// It serves a caller that had to look into a pipe first.
func (o Options) ReadOpen(file input.File, r input.Reader) Stream {
	o.Format = cmp.Or(o.Format, Auto)
	return o.documents(file, r)
}
