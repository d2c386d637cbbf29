package npy

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/medley/medley/data/input"
	"github.com/medley/medley/internal/raw"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func archive(t *testing.T, name string) *Archive {
	a := must(OpenArchive(input.File{Path: "testdata/" + name}))
	t.Cleanup(func() { _ = a.Close() })
	return a
}

func readBytes(content []byte) ([]float64, error) {
	r, err := NewReader(bytes.NewReader(content), "a.npy")
	if err != nil {
		return nil, err
	}
	values, err := ReadAll[float64](r)
	return values, errors.Join(err, r.Close())
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func TestEveryLayoutThatNumPyWrites(t *testing.T) {
	a := archive(t, "layouts.npz")
	if len(a.Names()) != 48 {
		t.Fatal(a.Names())
	}
	for _, name := range a.Names() {
		r, block := must(a.Open(name)), make([]float32, 13)
		for i := range 24 {
			if i%12 == 0 && must(Read(r, block)) != 1 {
				t.Fatalf("%s: 13 values are not one row of 12", name)
			}
			if want := map[byte]int{'b': i % 2, 'u': i, 'i': i - 12, 'f': i - 12}[name[0]]; block[i%12] != float32(want) {
				t.Fatalf("%s: value %d is %v, want %d", name, i, block[i%12], want)
			}
		}
		if _, err := Read(r, block); !errors.Is(err, io.EOF) || r.Close() != nil || !slices.Equal(r.Shape, []int{2, 3, 4}) {
			t.Errorf("%s: shape %v, then %v", name, r.Shape, err)
		}
	}
}

func TestFloat64KeepsASmallSpreadInBandsOfAnySize(t *testing.T) {
	for _, rows := range []int{1, 2} {
		r := must(Open(input.File{Path: "testdata/version3.npy"}))
		bands := r.stream.(*transposer)
		bands.band = bands.band[:rows*12*8]
		values := must(ReadAll[float64](r))
		for i := range 24 {
			if values[i] != 1e9+float64(i)/4 {
				t.Fatalf("bands of %d: value %d is %f", rows, i, values[i])
			}
		}
		_ = r.Close()
	}
}

func TestOddArrays(t *testing.T) {
	a := archive(t, "odd.npz")
	for name, part := range map[string]string{"object": "object (pickled)", "structured": "structured", "complex": "complex", "absent": "it has object, "} {
		_, err := a.Open(name)
		wantError(t, err, part)
	}
	_, err := ReadAll[float32](must(a.Open("text")))
	wantError(t, err, "odd.npz[text]: the array holds text")
	for name, want := range map[string]string{"text": "Ödem", "ids": "9007199254740993", "scalar": "7.5"} {
		if got := must(must(a.Open(name)).ReadString()); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	if values := must(ReadAll[float32](must(a.Open("empty")))); len(values) != 0 {
		t.Error(values)
	}
}

func TestWritesNumPysBytes(t *testing.T) {
	a := archive(t, "written.npz")
	for _, name := range a.Names() {
		for _, rows := range []int{2, UnknownRows} {
			var got bytes.Buffer
			values := []float64{-1e30, -2.5, -0.5, 3e-7, 0.5, 1.5, 2049, 1e30}
			err := WriteAll(&got, Header{DType(name), []int{rows, 4}}, values)
			if want := must(fs.ReadFile(a.zip, name+".npy")); err != nil || !bytes.Equal(got.Bytes(), want) {
				t.Errorf("%s, %d rows: %v\n got %q\nwant %q", name, rows, err, &got, want)
			}
		}
	}
	wantError(t, WriteAll(io.Discard, Header{Int16, []int{1}}, []float64{math.NaN()}), "NaN")
	wantError(t, WriteAll(io.Discard, Header{Float32, []int{UnknownRows, 2}}, []float32{1, 2, 3}), "3 values")
}

func TestEveryHalfSurvives(t *testing.T) {
	for bits := range 1 << 16 {
		if value := float64(raw.FromF16(uint16(bits))); !math.IsNaN(value) && toHalf(value) != uint16(bits) {
			t.Fatalf("%#x came back as %#x", bits, toHalf(value))
		}
	}
}

func TestDamageIsReported(t *testing.T) {
	var whole bytes.Buffer
	_ = WriteAll(&whole, Header{Float32, []int{3, 2}}, make([]float32, 6))
	for _, content := range [][]byte{whole.Bytes(), must(os.ReadFile("testdata/version3.npy"))} {
		for size := range content {
			if _, err := readBytes(content[:size]); err == nil {
				t.Fatalf("%d of %d bytes were accepted", size, len(content))
			}
		}
	}
	short, path := whole.Bytes()[:whole.Len()-5], filepath.Join(t.TempDir(), "a.npy")
	_ = os.WriteFile(path, short, 0o600)
	_, err := Open(input.File{Path: path})
	wantError(t, err, "needs 24 bytes of values, and there are 19")
	_, err = readBytes(short)
	wantError(t, err, "needs 24 bytes of values, and there are 19")
	_, err = readBytes(bytes.Repeat(whole.Bytes(), 2))
	wantError(t, err, "one array to a file")

	zipped := must(os.ReadFile("testdata/written.npz"))
	zipped[bytes.Index(zipped, []byte(magic))+130]++
	damaged := &Archive{zip: must(zip.NewReader(bytes.NewReader(zipped), int64(len(zipped))))}
	_, err = ReadAll[float32](must(damaged.Open("i1")))
	wantError(t, err, "checksum")
}

func FuzzRead(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/version3.npy")))
	f.Add(append(Header{Int16, []int{2, 1}}.encode(), 1, 2, 3, 4))
	f.Fuzz(func(t *testing.T, content []byte) {
		if values, err := readBytes(content); err == nil && len(values) > len(content) {
			t.Errorf("%d values from %d bytes", len(values), len(content))
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for _, dtype := range []DType{Float32, Float64, Int16} {
		b.Run(string(dtype), func(b *testing.B) {
			var content bytes.Buffer
			_ = WriteAll(&content, Header{dtype, []int{1 << 15, 256}}, make([]float32, 1<<23))
			block := make([]float32, 1<<18)
			b.SetBytes(int64(content.Len()))
			for b.Loop() {
				for r := must(NewReader(bytes.NewReader(content.Bytes()), "a")); r.valuesLeft() > 0; {
					must(Read(r, block))
				}
			}
		})
	}
}
