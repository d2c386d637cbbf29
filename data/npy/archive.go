package npy

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/internal/spool"
)

// Archive is an .npz file. Several of its arrays can be open at once.
type Archive struct {
	io.Closer
	name string
	zip  *zip.Reader
}

// OpenArchive opens an .npz file.
func OpenArchive(file input.File) (*Archive, error) { return OpenArchiveAs(file, file.Name()) }

// OpenArchiveAs is [OpenArchive] with another name for errors to use.
func OpenArchiveAs(file input.File, name string) (*Archive, error) {
	content, size, err := spool.Open(file)
	if err != nil {
		return nil, err
	}
	members, err := zip.NewReader(content, size)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: not an .npz archive, or one that is cut short", name), content.Close())
	}
	return &Archive{content, name, members}, nil
}

// Names lists the arrays, in the file's order.
func (a *Archive) Names() (names []string) {
	for _, member := range a.zip.File {
		if name, isArray := strings.CutSuffix(member.Name, ".npy"); isArray {
			names = append(names, name)
		}
	}
	return names
}

// Open opens one of the arrays.
func (a *Archive) Open(name string) (*Reader, error) {
	for _, member := range a.zip.File {
		if member.Name != name+".npy" {
			continue
		}
		stream, err := member.Open()
		if err != nil {
			return nil, fmt.Errorf("%s[%s]: %w", a.name, name, err)
		}
		return newReader(stream, fmt.Sprintf("%s[%s]", a.name, name), int64(member.UncompressedSize64), stream)
	}
	return nil, fmt.Errorf("%s has no array %q; it has %s", a.name, name, strings.Join(a.Names(), ", "))
}

// IsArchive reports whether a file that starts with these bytes is a zip file, as an .npz file is.
func IsArchive(start []byte) bool { return bytes.HasPrefix(start, []byte("PK\x03\x04")) }

// Rewrite writes a copy of the archive in which replace supplies the named arrays, as .npy files.
func (a *Archive) Rewrite(out io.Writer, names []string, replace func(name string, array *Reader, out io.Writer) error) error {
	copied := zip.NewWriter(out)
	for _, member := range a.zip.File {
		name, isArray := strings.CutSuffix(member.Name, ".npy")
		if !isArray || !slices.Contains(names, name) {
			if err := copied.Copy(member); err != nil {
				return err
			}
			continue
		}
		w, err := copied.CreateHeader(&zip.FileHeader{Name: member.Name, Method: member.Method, Modified: member.Modified})
		if err != nil {
			return err
		}
		array, err := a.Open(name)
		if err != nil {
			return err
		}
		if err := errors.Join(replace(name, array, w), array.Close()); err != nil {
			return err
		}
	}
	return copied.Close()
}
