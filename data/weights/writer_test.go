package weights

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWrittenFileReadsBack(t *testing.T) {
	entries := []Entry{{"z", []int{2, 2}}, {"empty", []int{0}}, {"scalar", nil}, {"a", []int{2}}}
	write := func(chunkSize int) []byte {
		var out bytes.Buffer
		w, err := Create(&out, entries, map[string]string{"step": "3", "format": "other"})
		must(t, err)
		for chunk := range slices.Chunk([]float32{1, 2, 3, 4, 5, 6, 7}, chunkSize) {
			must(t, w.Write(chunk))
		}
		must(t, w.Close())
		return out.Bytes()
	}
	content := write(3)
	if !bytes.Equal(content, write(7)) {
		t.Error("the same tensors gave different bytes")
	}
	if length := binary.LittleEndian.Uint64(content); length%8 != 0 {
		t.Errorf("a header of %d bytes leaves the data unaligned", length)
	}
	file := open(t, save(t, content))
	want := map[string]contents{
		"z":      {[]int{2, 2}, []float32{1, 2, 3, 4}},
		"empty":  {[]int{0}, []float32{}},
		"scalar": {[]int{}, []float32{5}},
		"a":      {[]int{2}, []float32{6, 7}},
	}
	if diff := cmp.Diff(want, readAll(file)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string]string{"step": "3", "format": "pt"}, file.Metadata()); diff != "" {
		t.Error(diff)
	}
}

func TestWriterRefusesMistakes(t *testing.T) {
	_, err := Create(io.Discard, []Entry{{"a", nil}, {"a", nil}}, nil)
	wantError(t, err, `"a" is already taken`)
	_, err = Create(io.Discard, []Entry{{"a", []int{-1}}}, nil)
	wantError(t, err, `"a"`, "impossible shape [-1]")

	w, err := Create(io.Discard, []Entry{{"a", []int{3}}}, nil)
	must(t, err)
	must(t, w.Write(make([]float32, 2)))
	wantError(t, w.Write(make([]float32, 2)), "announces 3 values, got 4")
	wantError(t, w.Close(), "announces 3 values, got 2")
}
