// Package manifest reads and writes medley.json, which says what a model's folder holds.
package manifest

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/medley/medley/data/output"
)

// File is the manifest's name within the folder.
const File = "medley.json"

// Version is the newest format that this build reads, and the one that it writes.
const Version = 1

// Manifest describes a model whose task has the given type of settings.
type Manifest[Settings any] struct {
	Format   int                `json:"format"`
	Task     string             `json:"task"`
	Labels   []string           `json:"labels,omitempty"`
	Settings Settings           `json:"settings"`
	Scores   map[string]float64 `json:"scores,omitempty"`
	DataHash string             `json:"data_hash,omitempty"` // SHA-256 of the training records
}

// Read reads a folder's manifest. If there is none, the error is [fs.ErrNotExist].
func Read[Settings any](dir string) (m Manifest[Settings], err error) {
	path := filepath.Join(dir, File)
	if err := ReadJSON(path, &m); err != nil {
		return m, err
	}
	if m.Format < 1 || m.Format > Version {
		return m, fmt.Errorf("%s has format %d, and this medley reads 1 to %d: use a newer one", path, m.Format, Version)
	}
	return m, nil
}

// Write writes the manifest into a folder.
func (m Manifest[Settings]) Write(dir string) error {
	m.Format = Version
	return WriteJSON(filepath.Join(dir, File), m)
}

// ReadJSON reads one of a model's JSON files.
func ReadJSON(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// WriteJSON writes one of a model's JSON files.
func WriteJSON(path string, value any) error {
	return output.WriteFile(path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	})
}
