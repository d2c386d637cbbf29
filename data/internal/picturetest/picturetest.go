// Package picturetest compares pictures with what scripts/fixtures/pictures.py found in them.
package picturetest

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/picture"
)

// File returns a file's content.
func File(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// Expected returns the pictures in testdata/expected.json, by file name.
func Expected(t testing.TB) (pictures map[string]*picture.Picture) {
	t.Helper()
	if err := json.Unmarshal(File(t, "testdata/expected.json"), &pictures); err != nil {
		t.Fatal(err)
	}
	return pictures
}

// Read reads a picture.
func Read(t testing.TB, path string, more ...picture.Format) *picture.Picture {
	t.Helper()
	p, err := picture.Read(input.File{Path: path}, more...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// WriteBack writes a picture and reads the result.
func WriteBack(t testing.TB, p *picture.Picture, path string) *picture.Picture {
	t.Helper()
	if err := p.Write(path); err != nil {
		t.Fatal(err)
	}
	return Read(t, path)
}

// Compare checks the shape, the depth, the opacity and the values.
func Compare(t testing.TB, got, want *picture.Picture, tolerance float64) {
	t.Helper()
	shape := func(p *picture.Picture) [5]int { return [5]int{p.Frames, p.Channels, p.Height, p.Width, p.Bits} }
	near := func(a, b float32) bool { return math.Abs(float64(a-b)) <= tolerance }
	if shape(got) != shape(want) || !slices.Equal(got.Alpha, want.Alpha) || !slices.EqualFunc(got.Pixels, want.Pixels, near) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}
