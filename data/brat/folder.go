package brat

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/medley/medley/data"
)

// Folder writes documents into a folder, each as ID.txt and ID.ann.
type Folder struct {
	dir  string
	lost data.Losses
	uses map[string]int // of each name, as a file system that ignores case sees it
}

// NewFolder returns a writer that counts in lost what brat cannot hold.
func NewFolder(dir string, lost data.Losses) *Folder { return &Folder{dir, lost, map[string]int{}} }

// Write writes a document's two files.
func (f *Folder) Write(doc data.Document) error {
	name := f.name(doc.ID)
	f.lost.Count("ids of documents, which were changed to make file names", name != doc.ID)
	stem := filepath.Join(f.dir, name)
	return cmp.Or(os.WriteFile(stem+".txt", []byte(doc.Text), 0o666), os.WriteFile(stem+".ann", []byte(annotate(doc, f.lost)), 0o666))
}

// name returns a file name that is visible, stays in the folder, and has not been given before.
func (f *Folder) name(id string) string {
	const longest = 200 // bytes
	safe := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.L, unicode.N, unicode.M) || strings.ContainsRune("-_.+,()= ", r) {
			return r
		}
		return '_'
	}, id)
	safe = strings.ToValidUTF8(safe[max(len(safe)-longest, 0):], "") // ids that are paths differ at their ends
	if safe == "" || safe[0] == '.' {
		safe = "_" + safe
	}
	key := func(name string) string { return norm.NFC.String(strings.ToLower(strings.ToUpper(name))) }
	name := safe
	for f.uses[key(name)] > 0 {
		f.uses[key(safe)]++
		name = fmt.Sprintf("%s-%d", safe, f.uses[key(safe)])
	}
	f.uses[key(name)]++
	return name
}
