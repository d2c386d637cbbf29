package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/input"
)

// LooksLikeList reports whether JSON text starts as a list does.
func LooksLikeList(head []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")) }

// ReadList streams the documents of one JSON list. A document without an id gets NAME#ITEM.
func ReadList(r io.Reader, name string, textFields ...string) iter.Seq2[data.Document, error] {
	return func(yield func(data.Document, error) bool) {
		source := &lineCounter{Reader: r, line: 1}
		decoder := json.NewDecoder(source)
		_, err := decoder.Token()
		number := 1
		for ; err == nil && decoder.More(); number++ {
			var item json.RawMessage
			if err = decoder.Decode(&item); err != nil {
				break
			}
			at := data.Position{File: name, Line: source.lineAt(decoder.InputOffset() - int64(len(item)))}
			source.lineAt(decoder.InputOffset())
			if !yield(parseItem(item, at, number, textFields)) {
				return
			}
		}
		if err == nil {
			_, err = decoder.Token()
		}
		at := data.Position{File: name, Line: source.lineAt(decoder.InputOffset())}
		if errors.Is(err, errTooLong) {
			yield(data.Document{}, fmt.Errorf("%v: item %d: %w", at, number, err))
		} else if err != nil {
			yield(data.Document{}, fmt.Errorf("%v: the JSON list is broken or cut short at item %d", at, number))
		} else if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
			yield(data.Document{}, fmt.Errorf("%v: there is more after the end of the JSON list", at))
		}
	}
}

func parseItem(item []byte, at data.Position, number int, textFields []string) (doc data.Document, err error) {
	line, err := input.Whole(bytes.NewReader(item), at.File)
	if line.Position = at; err == nil {
		doc, err = ParseFrom(line, textFields)
	}
	faults := doc.BadSpans
	if fault, ok := errors.AsType[*data.RecordError](err); ok {
		faults = append(faults, fault)
	}
	for _, fault := range faults {
		*fault = *at.Errorf("item %d: %s", number, fault.Reason) // the whole list may be on one line
	}
	if doc.ID == at.String() {
		doc.ID = fmt.Sprintf("%s#%d", at.File, number)
	}
	return doc, err
}

var errTooLong = fmt.Errorf("longer than the limit of %d MiB", input.MaxRecordBytes>>20)

// lineCounter turns a decoder's offsets into line numbers, and bounds how far it reads ahead.
type lineCounter struct {
	io.Reader
	ahead  bytes.Buffer // what has been read beyond offset
	offset int64
	line   int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if c.ahead.Len() > input.MaxRecordBytes {
		return 0, errTooLong
	}
	n, err := c.Reader.Read(p)
	c.ahead.Write(p[:n])
	return n, err
}

// lineAt must be given offsets in order.
func (c *lineCounter) lineAt(offset int64) int {
	c.line += bytes.Count(c.ahead.Next(int(offset-c.offset)), []byte("\n"))
	c.offset = offset
	return c.line
}
