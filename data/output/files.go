package output

import (
	"io"
)

// WriteFiles is [WriteFile] for files that belong together. None is moved into place until all
// have been written, and the first is moved last. Their names must not end in .gz.
func WriteFiles(paths []string, write func(files []io.Writer) error) error {
	var files []io.Writer
	var next func() error
	next = func() error {
		if len(files) < len(paths) {
			return WriteFile(paths[len(files)], func(w io.Writer) error {
				files = append(files, w)
				return next()
			})
		}
		err := write(files)
		for _, file := range files {
			if out, ok := file.(*stream); ok && err == nil {
				err = out.flush() // so that a full disk shows before the first move
			}
		}
		return err
	}
	return next()
}
