// Package corpus reads documents from files in any format that medley knows.
package corpus

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/conll"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/jsonl"
)

// Format is a way of storing documents.
type Format string

// The formats.
const (
	Auto  Format = "auto" // told from each file's content; so is the empty format
	JSONL Format = "jsonl"
	CoNLL Format = "conll" // BIO or BIOES
	IOB1  Format = "iob1"  // CoNLL in which an entity may open with I
	Brat  Format = "brat"  // NAME.txt with NAME.ann
	Text  Format = "text"  // a document a line, or a file each in a folder
	Whole Format = "whole" // a document a file
)

// Formats lists them all.
var Formats = []Format{Auto, JSONL, CoNLL, IOB1, Brat, Text, Whole}

// Validate reports an unknown format.
func (f Format) Validate() error {
	if f != "" && !slices.Contains(Formats, f) {
		return fmt.Errorf("unknown format %q: use one of %v", string(f), Formats)
	}
	return nil
}

// Stream is a sequence of documents. It goes on after a [*data.RecordError], and after no other error.
type Stream = iter.Seq2[data.Document, error]

// Read streams the documents of the files, in order.
func Read(files []input.File, format Format) Stream { return read(files, format, false) }

func read(files []input.File, format Format, labelled bool) Stream {
	return func(yield func(data.Document, error) bool) {
		if err := format.Validate(); err != nil {
			yield(data.Document{}, err)
			return
		}
		pairs := newPairing(files, format, labelled)
		for _, file := range files {
			docs, paired := pairs.read(file)
			if !paired {
				docs = readFile(file, format, labelled)
			}
			for doc, err := range docs {
				_, local := errors.AsType[*data.RecordError](err)
				if err != nil && !local && file.InFolder {
					// One unreadable file among many is one bad record.
					err, local = data.Position{File: file.Name()}.Errorf("%v", err), true
				}
				if !yield(doc, err) || err != nil && !local {
					return
				}
			}
		}
	}
}

func readFile(file input.File, format Format, labelled bool) Stream {
	return func(yield func(data.Document, error) bool) {
		r, err := file.OpenText()
		if err != nil {
			yield(data.Document{}, err)
			return
		}
		defer r.Close()                    //nolint:errcheck // it was only read
		head, _ := r.Peek(input.PeekBytes) // a failure comes again when the lines are read
		if format == "" || format == Auto {
			format = recognize(head, labelled)
		}
		if format == Whole || format == Text && file.InFolder {
			yield(plainDocument(input.Whole(r, file.Name())))
			return
		}
		docs, empty := parse(input.Lines(r.Reader, file.Name()), format), true
		if format == JSONL && jsonl.LooksLikeList(head) {
			docs = jsonl.ReadList(r, file.Name())
		}
		for doc, err := range docs {
			if empty = false; !yield(doc, err) {
				return
			}
		}
		if empty && !file.InFolder {
			yield(data.Document{}, fmt.Errorf("%s is empty", file.Name()))
		}
	}
}

// recognize takes labelled data that is not JSON for CoNLL, so that a fault in it is named by line.
func recognize(head []byte, labelled bool) Format {
	switch {
	case jsonl.Looks(head):
		return JSONL
	case labelled || conll.Looks(strings.FieldsFunc(string(head), func(r rune) bool { return r == '\n' || r == '\r' })):
		return CoNLL
	}
	return Text
}

func parse(lines iter.Seq2[input.Line, error], format Format) Stream {
	if format == CoNLL || format == IOB1 {
		return conll.Read(lines, format == IOB1)
	}
	return func(yield func(data.Document, error) bool) {
		for line, err := range lines {
			if err == nil && strings.TrimSpace(line.Text) == "" {
				continue
			}
			doc, err := plainDocument(line, err)
			if err == nil && format == JSONL {
				doc, err = jsonl.Parse(line)
			}
			if !yield(doc, err) {
				return
			}
		}
	}
}

func plainDocument(line input.Line, err error) (data.Document, error) {
	return data.Document{ID: line.String(), Text: line.Text, Source: line.Position}, err
}

// Of streams documents that are already in memory.
func Of(docs ...data.Document) Stream {
	return func(yield func(data.Document, error) bool) {
		for _, doc := range docs {
			if !yield(doc, nil) {
				return
			}
		}
	}
}

// Collect gathers a stream, and stops at its first error.
func Collect(stream Stream) ([]data.Document, error) {
	var docs []data.Document
	for doc, err := range stream {
		if err != nil {
			return nil, err
		}
		docs = append(docs, doc)
	}
	return docs, nil
}
