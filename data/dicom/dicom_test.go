package dicom

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/internal/picturetest"
	"github.com/medley/medley/data/picture"
)

const patient = "Zorblat"

func read(file []byte) (*picture.Picture, error) {
	return picture.Decode(input.Reader{Reader: bufio.NewReader(bytes.NewReader(file))}, "x.dcm", Format)
}

func TestFixturesReadAsPydicomReadsThem(t *testing.T) {
	tolerances := map[string]float64{"jpeg.dcm": 3, "ybr.dcm": 1}
	for name, want := range picturetest.Expected(t) {
		t.Run(name, func(t *testing.T) {
			picturetest.Compare(t, picturetest.Read(t, "testdata/"+name, Format), want, tolerances[name])
		})
	}
}

func TestPNGHoldsTheStoredValuesWithoutLoss(t *testing.T) {
	for name, value := range map[string]func(code float32) float32{
		"signed.dcm":      func(code float32) float32 { return (code-32768)*0.5 - 1024 },
		"signed12.dcm":    func(code float32) float32 { return code - 2048 },
		"monochrome1.dcm": func(code float32) float32 { return 4095 - code },
	} {
		p, path := picturetest.Read(t, "testdata/"+name, Format), filepath.Join(t.TempDir(), "a.png")
		back := picturetest.WriteBack(t, p, path)
		if back.Bits != 16 || !slices.EqualFunc(back.Pixels, p.Pixels, func(code, want float32) bool { return value(code) == want }) {
			t.Errorf("%s: codes %v for values %v", name, back.Pixels, p.Pixels)
		}
		if bytes.Contains(picturetest.File(t, path), []byte(patient)) {
			t.Errorf("%s: the patient's name was written", name)
		}
	}
}

func TestAnUnsupportedSyntaxIsNamed(t *testing.T) {
	_, err := read(picturetest.File(t, "testdata/unsupported.dcm"))
	if err == nil || !strings.Contains(err.Error(), "1.2.840.10008.1.2.4.91 (JPEG 2000") {
		t.Errorf("got %v", err)
	}
}

func TestAHugeImageIsRefusedBeforeItsPixels(t *testing.T) {
	const rows = "\x28\x00\x10\x00US\x02\x00"
	file := picturetest.File(t, "testdata/signed.dcm")
	file, _, _ = bytes.Cut(file, []byte(rows))
	if _, err := read(append(file, rows+"\xff\xff\x28\x00\x11\x00US\x02\x00\xff\xff"...)); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("got %v", err)
	}
}

func TestATruncatedFileSaysSo(t *testing.T) {
	for _, name := range []string{"signed.dcm", "implicit.dcm", "deflated.dcm", "rle.dcm", "jpeg.dcm"} {
		file, want := picturetest.File(t, "testdata/"+name), picturetest.Read(t, "testdata/"+name, Format)
		for size := picture.HeadBytes; size < len(file); size++ {
			if got, err := read(file[:size]); err == nil {
				picturetest.Compare(t, got, want, 0)
			} else if !strings.Contains(err.Error(), "truncated") {
				t.Fatalf("%s in %d of %d bytes: %v", name, size, len(file), err)
			}
		}
	}
}

func TestPublicFiles(t *testing.T) {
	if os.Getenv("MEDLEY_DATA") == "" {
		t.Skip("MEDLEY_DATA is not set")
	}
	const mr = "64 127 2145 2125338 [905 1019 1227]"
	for name, want := range map[string]string{"ct_small": "128 128 2191 14826310 [175 180 166]", "mr_small": mr, "mr_small_implicit": mr} {
		p, sum := picturetest.Read(t, filepath.Join(os.Getenv("MEDLEY_DATA"), "dicom", name+".dcm"), Format), 0
		for i := range p.Pixels {
			if name == "ct_small" {
				p.Pixels[i] += 1024 // the intercept
			}
			sum += int(p.Pixels[i])
		}
		if got := fmt.Sprint(p.Width, slices.Min(p.Pixels), slices.Max(p.Pixels), sum, p.Pixels[:3]); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for name := range picturetest.Expected(f) {
		file := picturetest.File(f, "testdata/"+name)
		f.Add(file)
		f.Add(bytes.Replace(file, []byte("MONOCHROME2"), []byte(patient+"    "), 1))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		switch p, err := read(file); {
		case err != nil && strings.Contains(err.Error(), patient):
			t.Errorf("the error names the patient: %v", err)
		case err == nil && len(p.Pixels) != p.Planes()*p.Width*p.Height:
			t.Errorf("%d values for %d planes of %d x %d", len(p.Pixels), p.Planes(), p.Width, p.Height)
		}
	})
}
