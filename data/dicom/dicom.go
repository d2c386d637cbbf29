// Package dicom reads the pixels of DICOM files. It is apart from package picture because its
// library is large. Nothing else in a file is kept, or reaches an error.
package dicom

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/suyashkumar/dicom"
	"github.com/suyashkumar/dicom/pkg/tag"

	"github.com/medley/medley/data/picture"
)

// Format lets [picture.Read] read DICOM.
var Format = picture.Format{Name: "DICOM", Is: is, Decode: decode}

const preambleSize = 128

func is(head []byte) bool {
	return len(head) > preambleSize && bytes.HasPrefix(head[preambleSize:], []byte("DICM"))
}

// layout is how the pixels are stored.
type layout struct {
	allocated, stored, highBit int
	signed, planar             bool
	photometric                string
	slope, intercept           float64
}

func decode(file []byte) (*picture.Picture, error) {
	parsed, err := parse(file)
	if err != nil {
		return nil, err
	}
	p, l, err := describe(parsed.elements)
	if err != nil {
		return nil, err
	}
	if err := parsed.decodePixels(p, l); err != nil {
		return nil, err
	}
	return p, nil
}

// attributes reads elements, and keeps the first fault.
type attributes struct {
	elements []*dicom.Element
	err      error
}

// values returns the values of the elements with a tag; nested also looks within sequences.
func values(elements []*dicom.Element, t tag.Tag, nested bool) (found []any) {
	for _, e := range elements {
		if e.Tag == t {
			found = append(found, e.Value.GetValue())
		}
		if items, ok := e.Value.GetValue().([]*dicom.SequenceItemValue); ok && nested {
			for _, item := range items {
				found = append(found, values(item.GetValue().([]*dicom.Element), t, true)...)
			}
		}
	}
	return found
}

func text(elements []*dicom.Element, t tag.Tag) string {
	for _, value := range values(elements, t, false) {
		if texts, ok := value.([]string); ok && len(texts) > 0 {
			return strings.TrimSpace(texts[0])
		}
	}
	return ""
}

// number returns the one value that the tag has, wherever it stands.
func (a *attributes) number(t tag.Tag, absent float64, nested bool) float64 {
	result, seen := absent, false
	for _, value := range values(a.elements, t, nested) {
		number := math.NaN()
		switch value := value.(type) {
		case []int:
			if len(value) == 0 {
				continue
			}
			number = float64(value[0])
		case []string:
			if len(value) == 0 || strings.TrimSpace(value[0]) == "" {
				continue
			}
			if parsed, err := strconv.ParseFloat(strings.TrimSpace(value[0]), 64); err == nil {
				number = parsed
			}
		}
		switch name := tag.MustFind(t).Keyword; {
		case !(math.Abs(number) < 1e15):
			a.err = fmt.Errorf("its %s is not a usable number", name)
		case seen && number != result:
			a.err = fmt.Errorf("frames that differ in %s are not supported", name)
		default:
			result, seen = number, true
		}
	}
	return result
}

func (a *attributes) whole(t tag.Tag, absent int) int {
	return int(a.number(t, float64(absent), false))
}

func (a *attributes) size() (width, height, frames int) {
	return a.whole(tag.Columns, 0), a.whole(tag.Rows, 0), a.whole(tag.NumberOfFrames, 1)
}

// rescaling returns the elements that can hold the rescale: an enhanced file has it in its groups.
func rescaling(elements []*dicom.Element) (kept []*dicom.Element) {
	for _, e := range elements {
		if e.Tag == tag.SharedFunctionalGroupsSequence || e.Tag == tag.PerFrameFunctionalGroupsSequence {
			kept = append(kept, e)
		}
	}
	if values(kept, tag.RescaleSlope, true) != nil {
		return kept
	}
	return slices.DeleteFunc(slices.Clone(elements), func(e *dicom.Element) bool { return e.Value.ValueType() == dicom.Sequences })
}

// describe returns a picture with no pixels yet.
func describe(elements []*dicom.Element) (*picture.Picture, layout, error) {
	a, scale := attributes{elements: elements}, attributes{elements: rescaling(elements)}
	l := layout{
		allocated: a.whole(tag.BitsAllocated, 0), signed: a.whole(tag.PixelRepresentation, 0) == 1, planar: a.whole(tag.PlanarConfiguration, 0) == 1,
		photometric: text(elements, tag.PhotometricInterpretation),
		slope:       scale.number(tag.RescaleSlope, 1, true), intercept: scale.number(tag.RescaleIntercept, 0, true),
	}
	l.stored = a.whole(tag.BitsStored, l.allocated)
	l.highBit = a.whole(tag.HighBit, l.stored-1)
	p := &picture.Picture{Channels: a.whole(tag.SamplesPerPixel, 1), Bits: l.stored}
	p.Width, p.Height, p.Frames = a.size()
	if err := cmp.Or(a.err, scale.err, picture.CheckSize(p.Width, p.Height, p.Frames), l.check(p.Channels)); err != nil {
		return nil, l, err
	}
	if values(elements, tag.ModalityLUTSequence, false) != nil {
		return nil, l, errors.New("a modality lookup table is not supported")
	}
	black, step := 0, l.slope
	if l.signed {
		black = -1 << (l.stored - 1)
	}
	if l.photometric == "MONOCHROME1" { // the highest value is black
		black, step = black+1<<l.stored-1, -step
	}
	p.Origin, p.Step = l.intercept+l.slope*float64(black), step
	return p, l, nil
}

var channelsOf = map[string]int{
	"MONOCHROME1": 1, "MONOCHROME2": 1, "RGB": 3, "YBR_FULL": 3, "YBR_FULL_422": 3,
	"PALETTE COLOR": 0, "YBR_PARTIAL_420": 0, "YBR_PARTIAL_422": 0, "YBR_ICT": 0, "YBR_RCT": 0,
}

func (l layout) check(channels int) error {
	switch want, known := channelsOf[l.photometric]; {
	case !known:
		return errors.New("its photometric interpretation is missing or unknown")
	case want != channels || channels == 0 || l.isYBR() && (l.stored != 8 || l.signed):
		return fmt.Errorf("%s with %d samples of %d bits is not supported", l.photometric, channels, l.stored)
	case l.allocated != 8 && l.allocated != 16:
		return fmt.Errorf("samples of %d bits are not supported; those of 8 and 16 are", l.allocated)
	case l.stored < 1 || l.highBit < l.stored-1 || l.highBit >= l.allocated:
		return fmt.Errorf("%d stored bits that end at bit %d do not fit in %d", l.stored, l.highBit, l.allocated)
	case math.Abs(l.slope) < 1e-30:
		return errors.New("its rescale slope is 0")
	}
	return nil
}

func (l layout) isYBR() bool { return strings.HasPrefix(l.photometric, "YBR") }
