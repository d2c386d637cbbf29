package weights

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"

	"github.com/nlpodyssey/safetensors"

	"github.com/medley/medley/internal/raw"
)

// Entry announces a tensor to Create.
type Entry struct {
	Name  string
	Shape []int
}

// Writer streams the data of a float32 safetensors file.
type Writer struct {
	w              io.Writer
	written, total int // values
}

// Create writes the header of a safetensors file. The values must follow in the order of entries.
// The metadata gains "format": "pt", which transformers asks for. Equal arguments give equal bytes.
func Create(w io.Writer, entries []Entry, metadata map[string]string) (*Writer, error) {
	notes := map[string]string{}
	maps.Copy(notes, metadata)
	notes["format"] = "pt"
	header := map[string]any{"__metadata__": notes}
	total := 0
	for _, entry := range entries {
		if _, taken := header[entry.Name]; taken {
			return nil, fmt.Errorf("write weights: the name %q is already taken", entry.Name)
		}
		count, err := countElements(entry.Shape)
		if err != nil {
			return nil, fmt.Errorf("write weights: tensor %q: %w", entry.Name, err)
		}
		info := safetensors.TensorInfo{
			DType:       safetensors.F32,
			Shape:       make([]uint64, len(entry.Shape)),
			DataOffsets: [2]uint64{4 * uint64(total), 4 * uint64(total+count)},
		}
		for i, size := range entry.Shape {
			info.Shape[i] = uint64(size)
		}
		header[entry.Name] = info
		total += count
	}
	text, err := json.Marshal(header)
	if err != nil {
		return nil, fmt.Errorf("write weights: %w", err)
	}
	for len(text)%8 != 0 {
		text = append(text, ' ')
	}
	if _, err := w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...)); err != nil {
		return nil, fmt.Errorf("write weights: %w", err)
	}
	return &Writer{w: w, total: total}, nil
}

// Write appends values. A call may span several tensors or hold part of one.
func (w *Writer) Write(values []float32) error {
	if w.written+len(values) > w.total {
		return w.mismatch(w.written + len(values))
	}
	if _, err := w.w.Write(raw.Bytes(values)); err != nil {
		return fmt.Errorf("write weights: %w", err)
	}
	w.written += len(values)
	return nil
}

// Close checks that every announced value was written. It leaves the underlying writer open.
func (w *Writer) Close() error {
	if w.written != w.total {
		return w.mismatch(w.written)
	}
	return nil
}

func (w *Writer) mismatch(got int) error {
	return fmt.Errorf("write weights: the header announces %d values, got %d", w.total, got)
}
