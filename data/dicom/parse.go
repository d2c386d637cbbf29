package dicom

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/suyashkumar/dicom"
	"github.com/suyashkumar/dicom/pkg/tag"
	"github.com/suyashkumar/dicom/pkg/uid"

	"github.com/medley/medley/data/picture"
)

const (
	jpegBaseline = "1.2.840.10008.1.2.4.50"
	rleLossless  = "1.2.840.10008.1.2.5"
)

var standardUID = regexp.MustCompile(`^1\.2\.840\.10008\.[\d.]{1,32}$`)

// parsed is a file up to the end of its pixel data.
type parsed struct {
	syntax   string
	elements []*dicom.Element
	pixels   dicom.PixelDataInfo
	inWords  bool // the pixel data is declared as 16-bit words
}

func (f *parsed) order() binary.ByteOrder {
	if f.syntax == uid.ExplicitVRBigEndian {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// parse drops the library's errors and panics, since they can quote any field.
func parse(file []byte) (f *parsed, err error) {
	f = &parsed{}
	damaged := func(cause error) error {
		if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
			return io.ErrUnexpectedEOF
		}
		if len(f.elements) == 0 {
			return errors.New("the DICOM file is damaged or truncated at its start")
		}
		return fmt.Errorf("the DICOM file is damaged or truncated after element %v", f.elements[len(f.elements)-1].Tag)
	}
	defer func() {
		if recover() != nil {
			err = damaged(nil)
		}
	}()
	start := func(size int64) (*dicom.Parser, error) {
		return dicom.NewParser(bytes.NewReader(file), size, nil,
			dicom.SkipProcessingPixelDataValue(), dicom.AllowMissingMetaElementGroupLength(), dicom.AllowUnknownSpecificCharacterSet())
	}
	parser, err := start(int64(len(file)))
	if err == nil {
		f.syntax = text(parser.GetMetadata().Elements, tag.TransferSyntaxUID)
	}
	if f.syntax == uid.DeflatedExplicitVRLittleEndian { // the library counts inflated bytes
		parser, err = start(picture.MaxFileBytes)
	}
	if err != nil {
		return nil, damaged(err)
	}
	if err := checkSyntax(f.syntax); err != nil {
		return nil, err
	}
	for {
		element, err := parser.Next()
		switch {
		case errors.Is(err, io.EOF) || errors.Is(err, dicom.ErrorEndOfDICOM):
			return nil, errors.New("it ends before any pixel data: it is truncated, or is not an image of whole numbers")
		case err != nil:
			return nil, damaged(err)
		case element.Tag == tag.PixelData:
			f.pixels, f.inWords = dicom.MustGetPixelDataInfo(element.Value), element.RawValueRepresentation == "OW"
			return f, nil
		}
		if f.elements = append(f.elements, element); element.Tag == tag.Columns { // the last of the three, and before the pixels
			a := attributes{elements: f.elements}
			if err := picture.CheckSize(a.size()); err != nil {
				return nil, err
			}
		}
	}
}

func checkSyntax(syntax string) error {
	switch syntax {
	case uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian, jpegBaseline, rleLossless:
		return nil
	}
	if !standardUID.MatchString(syntax) {
		return errors.New("its transfer syntax is missing or private, which is not supported")
	}
	if info, err := uid.Lookup(syntax); err == nil {
		syntax += " (" + info.Name + ")"
	}
	return fmt.Errorf("transfer syntax %s is not supported; decompress the file first, as with gdcmconv --raw", syntax)
}
