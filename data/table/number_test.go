package table

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/medley/medley/data/input"
)

func TestNumbersAreRoundedAsStrconvDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50000 {
		cell := strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(20)-8), 'f', random.IntN(17), 64)
		want, _ := strconv.ParseFloat(cell, 64)
		if got, err := (notation{decimalPoint: true}).parse(cell); err != nil || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%s: got %v, %v", cell, got, err)
		}
	}
}

func TestWrittenRowsReadBack(t *testing.T) {
	for _, separator := range []byte(",\t") {
		var out strings.Builder
		w := NewWriter(&out, separator)
		w.Text("label", "a;b", "c")
		_ = w.EndRow()
		for _, label := range []string{"=1+1", "-1", "-a", "@x", "say \"a,\tb\""} {
			w.Text(label)
			w.Float32(0.1)
			w.Float64(-1e-30)
			_ = w.EndRow()
		}
		want := strings.ReplaceAll("a;b,c '=1+1# -1# '-a# '@x# say \"a,\tb\"#", "#", "[0.1 -1e-30]")
		check(t, []example{{string(separator), out.String(), labelled, want}})
	}
}

func BenchmarkCSV(b *testing.B) {
	for _, digits := range []int{7, 17} {
		b.Run(strconv.Itoa(digits)+" digits", func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			var content []byte
			for i := range 1 << 20 {
				content = append(strconv.AppendFloat(content, random.NormFloat64(), 'g', digits, 64), ",\n"[i%128/127])
			}
			opened, err := Open([]input.File{fileOf(b, string(content))}, Options{})
			if err != nil {
				b.Fatal(err)
			}
			b.SetBytes(int64(len(content)))
			for b.Loop() {
				for _, err := range opened.Rows() {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
