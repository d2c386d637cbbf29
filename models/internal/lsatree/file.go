package lsatree

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/medley/medley/data/output"
	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
)

// File holds a model's arrays: each is its size in bytes, as 64 bits, and then its bytes, padded to
// a multiple of eight. A CRC-32C of it all comes last. Opening it is one read, with nothing to parse.
const File = "index.bin"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Array is a slice that is to be saved or loaded.
type Array struct {
	get func() []byte
	set func([]byte)
}

// ArrayOf refers to a slice.
func ArrayOf[T raw.Number](slice *[]T) Array {
	return Array{func() []byte { return raw.Bytes(*slice) }, func(bytes []byte) { *slice = raw.As[T](bytes) }}
}

// Save writes the arrays into a model's folder.
func Save(dir string, arrays []Array) error {
	return output.WriteFile(filepath.Join(dir, File), func(file io.Writer) error {
		sum := crc32.New(castagnoli)
		for _, a := range arrays {
			bytes := a.get()
			for _, part := range [][]byte{binary.LittleEndian.AppendUint64(nil, uint64(len(bytes))), bytes, make([]byte, -len(bytes)&7)} {
				if _, err := io.MultiWriter(file, sum).Write(part); err != nil {
					return err
				}
			}
		}
		_, err := file.Write(sum.Sum(nil))
		return err
	})
}

// Load reads what Save wrote, and then asks whether it fits together.
func Load(dir string, arrays []Array, fits func() bool) error {
	path := filepath.Join(dir, File)
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	end := len(content) - crc32.Size
	if end < 0 || crc32.Checksum(content[:end], castagnoli) != binary.BigEndian.Uint32(content[end:]) || !split(content[:end], arrays) {
		return fmt.Errorf("%s is damaged or cut short", path)
	}
	if !fits() {
		return fmt.Errorf("%s does not fit the other files of its model", path)
	}
	return nil
}

func split(content []byte, arrays []Array) bool {
	for _, a := range arrays {
		if len(content) < 8 || len(content)%8 != 0 || binary.LittleEndian.Uint64(content) > uint64(len(content)-8) {
			return false
		}
		size := int(binary.LittleEndian.Uint64(content))
		a.set(content[8:][:size])
		content = content[8+(size+7)&^7:]
	}
	return len(content) == 0
}

// Arrays lists what a space and the points in it save.
func Arrays(s *Space, p *Points) []Array {
	return []Array{ArrayOf(&s.Places), ArrayOf(&s.Vectors), ArrayOf(&p.Codes), ArrayOf(&p.Scales)}
}

// Fits reports whether a loaded space is sound, and holds that many points. It sets the space's width.
func Fits(s *Space, p *Points, rows int) bool {
	if rows == 0 || len(p.Scales) != rows {
		return false
	}
	s.Width = len(p.Codes) / rows
	return s.Width > 0 && s.Width <= MaxRank && s.Width%kernels.CodeUnit == 0 && len(p.Codes) == rows*s.Width && len(s.Vectors)%s.Width == 0 &&
		!slices.ContainsFunc(s.Places, func(place int32) bool { return int(place) >= len(s.Vectors)/s.Width })
}

// Divides reports whether starts cut total elements into that many runs.
func Divides[T int32 | int64](starts []T, runs, total int) bool {
	return len(starts) == runs+1 && starts[0] == 0 && int(starts[runs]) == total && slices.IsSorted(starts)
}
