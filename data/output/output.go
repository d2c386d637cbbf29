// Package output writes files and folders that appear whole or not at all. Unfinished work stands
// beside its destination, with ".partial" added to the name.
package output

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const partialSuffix = ".partial"

// WriteFile gives path the bytes that write produces, compressed if its name ends in .gz.
// If write fails, an earlier file stays as it was. A device or a pipe is written directly.
func WriteFile(path string, write func(w io.Writer) error) error {
	compress := strings.HasSuffix(path, ".gz")
	mode := os.FileMode(0o666)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(fill(file, compress, write), file.Close())
	} else if err == nil {
		mode = info.Mode().Perm() // a private file stays private
	}
	path = resolve(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := openLocked(path+partialSuffix, os.O_WRONLY|os.O_CREATE, mode)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // Sync has reported on the data; the lock must outlast the rename
	if err = file.Truncate(0); err == nil {
		err = fill(file, compress, write)
	}
	if err = cmp.Or(err, file.Sync()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

func fill(file io.Writer, compress bool, write func(io.Writer) error) error {
	finish := func() error { return nil }
	if compress {
		zipped := gzip.NewWriter(file)
		file, finish = zipped, zipped.Close
	}
	buffered := bufio.NewWriterSize(file, 256<<10)
	return cmp.Or(write(buffered), buffered.Flush(), finish())
}

// resolve follows links, so that the target is replaced and not the link.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return filepath.Clean(path)
}

// openLocked keeps two runs from mixing their work. Where a file system has no locks, it goes without.
func openLocked(path string, flag int, mode os.FileMode) (*os.File, error) {
	file, err := os.OpenFile(path, flag, mode)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return nil, errors.Join(fmt.Errorf("another run is writing %s", path), file.Close())
	}
	return file, nil
}

// CheckApart refuses an output that is one of the inputs. The input "-" is standard input, and
// os.Stdout.Name() serves as the path of standard output.
func CheckApart(path string, inputs ...string) error {
	stat := func(path string) (os.FileInfo, error) {
		switch path {
		case "-":
			return os.Stdin.Stat()
		case os.Stdout.Name():
			return os.Stdout.Stat()
		}
		return os.Stat(path)
	}
	out, err := stat(path)
	if err != nil || !out.Mode().IsRegular() {
		return nil //nolint:nilerr // there is nothing to overwrite
	}
	for _, input := range inputs {
		if in, err := stat(input); err == nil && os.SameFile(in, out) {
			return fmt.Errorf("the output is also an input: %s", input)
		}
	}
	return nil
}

// PathOf returns the path that CheckApart knows a writer by, or "" if it is no file.
func PathOf(w io.Writer) string {
	if file, ok := w.(*os.File); ok {
		return file.Name()
	}
	return ""
}
