package npy

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/medley/medley/data/internal/spool"
	"github.com/medley/medley/internal/raw"
)

// UnknownRows is the length of a first axis whose rows a [Writer] is to count. The values
// then wait in a temporary file until it is closed.
const UnknownRows = -1

// Writer writes an array from first row to last.
type Writer struct {
	header  Header
	out     io.Writer
	values  *bufio.Writer // to out, or to waiting
	waiting *os.File
	count   int
	chunk   []byte
}

// NewWriter starts an array. It must be closed, also after a failure.
func NewWriter(out io.Writer, header Header) (*Writer, error) {
	if !readableType.MatchString(string(header.DType)) || header.DType.IsText() {
		return nil, fmt.Errorf("cannot write an array of type %q", header.DType)
	}
	header.Shape = slices.Clone(header.Shape)
	w := &Writer{header: header, out: out}
	var err error
	if header.Rows() == UnknownRows {
		w.waiting, err = spool.New()
		out = w.waiting
	} else {
		_, err = out.Write(header.encode())
	}
	if err != nil {
		return nil, err
	}
	w.values = bufio.NewWriterSize(out, chunkBytes)
	return w, nil
}

// Write appends values, which need not be whole rows. For an integer type they are rounded, a tie
// to the even one, and clipped to its range; NaN is an error.
func Write[T Float](w *Writer, values []T) error {
	w.count += len(values)
	dtype := w.header.DType
	if dtype == typeOf[T]() {
		_, err := w.values.Write(raw.Bytes(values))
		return err
	}
	if w.chunk == nil {
		w.chunk = raw.Bytes(make([]uint64, chunkBytes/8))
	}
	for part := range slices.Chunk(values, chunkBytes/dtype.Size()) {
		stored := w.chunk[:len(part)*dtype.Size()]
		if err := encode(stored, part, dtype); err != nil {
			return err
		}
		if _, err := w.values.Write(stored); err != nil {
			return err
		}
	}
	return nil
}

// Close finishes the array, and fails if the values do not fill its shape. It leaves the output open.
func (w *Writer) Close() error {
	waiting := w.waiting
	if waiting != nil {
		defer waiting.Close() //nolint:errcheck // a scratch file
		w.waiting, w.header.Shape[0] = nil, w.count/max(w.header.RowLen(), 1)
	}
	if w.count != w.header.Rows()*w.header.RowLen() {
		return fmt.Errorf("%d values do not make an array of shape %v", w.count, w.header.Shape)
	}
	if err := w.values.Flush(); err != nil || waiting == nil {
		return err
	}
	if _, err := w.out.Write(w.header.encode()); err != nil {
		return err
	}
	_, err := io.CopyBuffer(w.out, io.NewSectionReader(waiting, 0, int64(w.header.dataBytes())), make([]byte, 1<<20))
	return err
}

// WriteStrings writes an array of Unicode strings, with one axis.
func WriteStrings(out io.Writer, texts []string) error {
	longest := 1
	for _, text := range texts {
		longest = max(longest, utf8.RuneCountInString(text))
	}
	letters := make([]rune, len(texts)*longest)
	for i, text := range texts {
		copy(letters[i*longest:], []rune(text))
	}
	header := Header{DType(fmt.Sprint("U", longest)), []int{len(texts)}}
	_, err := out.Write(append(header.encode(), raw.Bytes(letters)...))
	return err
}

// WriteAll writes a whole array.
func WriteAll[T Float](out io.Writer, header Header, values []T) error {
	w, err := NewWriter(out, header)
	if err != nil {
		return err
	}
	if err := Write(w, values); err != nil {
		_ = w.Close()
		return err
	}
	return w.Close()
}
