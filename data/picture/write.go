package picture

import (
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"path/filepath"
	"strings"

	"github.com/medley/medley/data/output"
)

const jpegQuality = 95

// Paths lists the files that [Picture.Write] makes for a path. PNG and JPEG hold one frame, so
// several frames become NAME-0001.png, NAME-0002.png and so on.
func (p *Picture) Paths(path string) []string {
	if p.Frames == 1 || isTIFF(path) {
		return []string{path}
	}
	paths := make([]string, p.Frames)
	for i := range paths {
		paths[i] = fmt.Sprintf("%s-%04d%s", strings.TrimSuffix(path, filepath.Ext(path)), i+1, filepath.Ext(path))
	}
	return paths
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

func isTIFF(path string) bool { return extension(path) == ".tif" || extension(path) == ".tiff" }

// Write writes PNG, JPEG or TIFF, as the path's extension says, at 8 bits or, if the picture has
// more, at 16. Values are rounded and clipped to the picture's range. No metadata is written.
func (p *Picture) Write(path string) error {
	if len(p.Pixels) != p.Planes()*p.Width*p.Height {
		return fmt.Errorf("cannot write %s: %d values are not %d planes of %d x %d", path, len(p.Pixels), p.Planes(), p.Width, p.Height)
	}
	var encode func(io.Writer, image.Image) error
	switch extension(path) {
	case ".png":
		encode = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode
	case ".jpg", ".jpeg":
		if p.Bits > 8 || p.Alpha != nil {
			return fmt.Errorf("cannot write %s: JPEG holds neither over 8 bits nor transparency; use .png or .tif", path)
		}
		encode = func(w io.Writer, img image.Image) error {
			return jpeg.Encode(w, img, &jpeg.Options{Quality: jpegQuality})
		}
	case ".tif", ".tiff":
	default:
		return fmt.Errorf("cannot write an image as %s: use .png, .jpg or .tif", path)
	}
	err := output.WriteFiles(p.Paths(path), func(files []io.Writer) error {
		if isTIFF(path) {
			return p.writeTIFF(files[0])
		}
		for frame, file := range files {
			img, err := p.image(frame)
			if err == nil {
				err = encode(file, img)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func (p *Picture) sampleBytes() int { return (p.Bits + 7) / 8 }

func (p *Picture) image(frame int) (image.Image, error) {
	samples := 4
	if p.Channels == 1 && p.Alpha == nil {
		samples = 1
	}
	pixels, err := p.interleave(frame, samples)
	stride, bounds := p.Width*samples*p.sampleBytes(), image.Rect(0, 0, p.Width, p.Height)
	switch samples * p.sampleBytes() {
	case 1:
		return &image.Gray{Pix: pixels, Stride: stride, Rect: bounds}, err
	case 2:
		return &image.Gray16{Pix: pixels, Stride: stride, Rect: bounds}, err
	case 4:
		return &image.NRGBA{Pix: pixels, Stride: stride, Rect: bounds}, err
	}
	return &image.NRGBA64{Pix: pixels, Stride: stride, Rect: bounds}, err
}

// interleave returns a frame's big-endian codes, pixel by pixel: grey, RGB or RGBA for 1, 3 or 4 samples.
func (p *Picture) interleave(frame, samples int) ([]byte, error) {
	size, width, top := p.Width*p.Height, p.sampleBytes(), p.maxCode()
	pixels := make([]byte, size*samples*width)
	put := func(pixel, sample int, code uint16) {
		at := (pixel*samples + sample) * width
		pixels[at] = byte(code >> 8)
		pixels[at+width-1] = byte(code)
	}
	for sample := range min(samples, 3) {
		for i, value := range p.Plane(frame*p.Channels + sample%p.Channels) {
			code := math.Round((float64(value) - p.Origin) / p.Step)
			if math.IsNaN(code) {
				return nil, fmt.Errorf("the pixel at row %d, column %d is NaN", i/p.Width+1, i%p.Width+1)
			}
			put(i, sample, uint16(max(0, min(top, code))))
		}
	}
	for i := 0; i < size && samples == 4; i++ {
		opacity := uint16(math.MaxUint16)
		if p.Alpha != nil {
			opacity = p.Alpha[frame*size+i]
		}
		put(i, 3, opacity)
	}
	return pixels, nil
}
