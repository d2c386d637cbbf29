package dicom

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image/color"
	"image/jpeg"
	"slices"

	"github.com/suyashkumar/dicom/pkg/uid"

	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/picture"
)

// decodePixels fills p.Pixels with rescaled values.
func (f *parsed) decodePixels(p *picture.Picture, l layout) (err error) {
	switch compressed := f.syntax == jpegBaseline || f.syntax == rleLossless; {
	case compressed != f.pixels.IsEncapsulated:
		return errors.New("its pixel data is not stored as its transfer syntax says")
	case f.syntax == jpegBaseline:
		err = f.readJPEG(p, &l)
	case f.syntax == rleLossless:
		err = f.readRLE(p, l)
	default:
		err = f.readNative(p, l)
	}
	if err != nil {
		return err
	}
	if l.isYBR() {
		convertYBR(p)
	}
	// Bits outside the stored ones can hold overlays.
	left, right := 31-l.highBit, 32-l.stored
	for i, word := range p.Pixels {
		stored := int32(uint32(word) << left >> right)
		if l.signed {
			stored = int32(word) << left >> right
		}
		p.Pixels[i] = float32(l.slope*float64(stored) + l.intercept)
	}
	return nil
}

func convertYBR(p *picture.Picture) {
	for frame := range p.Frames {
		first, second, third := p.Plane(3*frame), p.Plane(3*frame+1), p.Plane(3*frame+2)
		for i := range first {
			r, g, b := color.YCbCrToRGB(uint8(first[i]), uint8(second[i]), uint8(third[i]))
			first[i], second[i], third[i] = float32(r), float32(g), float32(b)
		}
	}
}

func (f *parsed) readNative(p *picture.Picture, l layout) error {
	raw, size, width, order := f.pixels.UnprocessedValueData, p.Width*p.Height, l.allocated/8, f.order()
	if l.photometric == "YBR_FULL_422" {
		return errors.New("uncompressed YBR_FULL_422 is not supported")
	}
	if need := p.Planes() * size * width; len(raw) < need {
		return fmt.Errorf("its pixel data is truncated: the header calls for %d bytes, and it has %d", need, len(raw))
	} else if len(raw) >= need+max(2, need/p.Frames) {
		return fmt.Errorf("its pixel data has %d bytes, which is more frames than the header's %d", len(raw), p.Frames)
	}
	if width == 1 && f.inWords && f.syntax == uid.ExplicitVRBigEndian {
		for pair := range slices.Chunk(raw, 2) {
			slices.Reverse(pair)
		}
	}
	p.Pixels = make([]float32, p.Planes()*size)
	for plane := range p.Planes() {
		at, stride := plane*size, 1
		if !l.planar {
			at, stride = plane/p.Channels*p.Channels*size+plane%p.Channels, p.Channels
		}
		for i, dst := 0, p.Plane(plane); i < size; i, at = i+1, at+stride {
			if width == 1 {
				dst[i] = float32(raw[at])
			} else {
				dst[i] = float32(order.Uint16(raw[2*at:]))
			}
		}
	}
	return nil
}

// compressedFrames joins the fragments of each frame. One that starts a frame has the prefix.
func (f *parsed) compressedFrames(count int, prefix string) (frames [][]byte, err error) {
	for _, fragment := range f.pixels.Frames {
		if data := fragment.EncapsulatedData.Data; frames == nil || bytes.HasPrefix(data, []byte(prefix)) {
			frames = append(frames, data)
		} else {
			frames[len(frames)-1] = append(frames[len(frames)-1], data...)
		}
	}
	if len(frames) != count {
		return nil, fmt.Errorf("it is truncated or damaged: the header calls for %d frames, and it has %d", count, len(frames))
	}
	return frames, nil
}

// readJPEG leaves colours as RGB.
func (f *parsed) readJPEG(p *picture.Picture, l *layout) error {
	frames, err := f.compressedFrames(p.Frames, "\xff\xd8\xff")
	if err != nil {
		return err
	}
	for i, data := range frames {
		if size, err := jpeg.DecodeConfig(bytes.NewReader(data)); err != nil || size.Width != p.Width || size.Height != p.Height || l.stored != 8 {
			return fmt.Errorf("frame %d is not an 8-bit JPEG image of the header's size", i+1)
		}
		if l.photometric == "RGB" { // Adobe's marker, to say that the components are not YCbCr
			data = slices.Concat(data[:2], []byte("\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"), data[2:])
		}
		frame, err := picture.Decode(input.Reader{Reader: bufio.NewReader(bytes.NewReader(data))}, fmt.Sprintf("frame %d", i+1))
		if err != nil {
			return err
		}
		if frame.Channels != p.Channels || frame.Width != p.Width {
			return fmt.Errorf("frame %d does not have the header's shape", i+1)
		}
		p.Pixels = append(p.Pixels, frame.Pixels...)
	}
	if l.isYBR() {
		l.photometric = "RGB"
	}
	return nil
}

// readRLE reads frames that have a PackBits segment for each byte of each channel, high byte first.
func (f *parsed) readRLE(p *picture.Picture, l layout) error {
	const headerSize = 64
	frames, err := f.compressedFrames(p.Frames, "")
	if err != nil {
		return err
	}
	size, width := p.Width*p.Height, l.allocated/8
	for i, data := range frames {
		damaged := fmt.Errorf("frame %d is truncated or damaged", i+1)
		if len(data) < headerSize || int(binary.LittleEndian.Uint32(data)) != p.Channels*width {
			return damaged
		}
		for segment := range p.Channels * width {
			start := min(len(data), int(binary.LittleEndian.Uint32(data[4+4*segment:])))
			unpacked := unpackBits(data[start:], size)
			if len(unpacked) < size {
				return damaged
			}
			if segment%width == 0 {
				p.Pixels = append(p.Pixels, make([]float32, size)...)
			}
			plane := p.Pixels[len(p.Pixels)-size:]
			for j := range plane {
				plane[j] = plane[j]*256 + float32(unpacked[j])
			}
		}
	}
	return nil
}

// unpackBits stops once it has size bytes.
func unpackBits(packed []byte, size int) (out []byte) {
	for len(packed) > 1 && len(out) < size {
		switch n := int(int8(packed[0])); {
		case n >= 0:
			end := min(len(packed), n+2)
			out, packed = append(out, packed[1:end]...), packed[end:]
		case n == -128:
			packed = packed[1:]
		default:
			out, packed = append(out, bytes.Repeat(packed[1:2], 1-n)...), packed[2:]
		}
	}
	return out
}
