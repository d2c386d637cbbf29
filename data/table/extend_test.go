package table

import (
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/medley/medley/data/input"
)

func TestCategories(t *testing.T) {
	const visits = "sex,age,smokes,ward,label\nM,61,true,3,a\nF,,false,7,b\n?,50,true,3,a\n"
	names := "name,age\n"
	for i := range 8 {
		names += fmt.Sprintf("Smith%d,%d\n", i, i)
	}
	stored := &Schema{Columns: []string{"sex"}, Channels: 1, Length: 1, Categories: map[int][]string{0: {"M", "F"}}}
	check(t, []example{
		{"texts and truths", visits, Options{Mixed: true}, "sex,age,smokes,ward a[2 61 1 3] b[1 NaN 0 7] a[0 50 1 3]"},
		{"named codes", visits, Options{Mixed: true, Categorical: []string{"Ward"}}, "...a[2 61 1 0] b[1 NaN 0 1]..."},
		{"the label is no category", visits, Options{Mixed: true, Categorical: []string{"label"}}, "...not a column of values..."},
		{"a stored list", visits, Options{Schema: stored}, "sex [0] [1] [NaN]"},
		{"accents in either form", "a,b\né,1\ne\u0301,2\n", Options{Mixed: true}, "a,b [0 1] [0 2]"},
		{"only text", "sex,blood\nM,A\nF,A\nM,B\n", Options{Mixed: true}, "sex,blood [1 0] [0 0] [1 1]"},
		{"a slip among numbers", "a,b\n1,2\n3,Smith\n5,6\n", Options{Mixed: true}, `...t:3: column 2 ("b") holds text...`},
		{"names", names, Options{Mixed: true}, "...may identify rows..."},
		{"marks are no values", "a,synthetic\n5,0\n6,1\n", Options{}, "a [5] [6]"},
	})
	if got := summary(Options{Mixed: true}, fileOf(t, "a,b\nx,1\nx,2\n"), fileOf(t, "b,a\n3,c\n4,x\n")); got != "a,b [0 1] [0 2] [1 3] [0 4]" {
		t.Errorf("a later file's new category gave %s", got)
	}
}

func extended(t testing.TB, content string, options Options, e Extension, rows ...Row) (string, error) {
	opened, err := Open([]input.File{fileOf(t, content)}, options)
	if err != nil {
		return "", err
	}
	defer opened.Close() //nolint:errcheck // only read
	if rows == nil {
		if rows, err = opened.ReadAll(); err != nil {
			return "", err
		}
	}
	e.Rows = func(yield func(Row, error) bool) {
		_ = slices.ContainsFunc(rows, func(row Row) bool { return !yield(row, nil) })
	}
	var out bytes.Buffer
	err = opened.Extend(&out, e)
	return out.String(), err
}

func TestExtendKeepsTheFormat(t *testing.T) {
	gap := math.NaN()
	for _, c := range []struct {
		content string
		options Options
		e       Extension
		row     Row
		want    string
	}{
		{"id;x;y;label\nP1;-1,5;NA;1,0\nP2;2;3;2\n", Options{Mixed: true, Ignore: []string{"id"}}, Extension{Path: "o.csv"}, Row{Label: "1", Values: []float64{-0.25, gap}},
			"id;x;y;label;synthetic\nP1;-1,5;NA;1,0;0\nP2;2;3;2;0\n;-0,25;NA;1,0;1\n"},
		{"@x,y,who\n=A1,-,p\n\"a,b\",2,q\n", Options{Mixed: true, Group: "who"}, Extension{Path: "o.tsv"}, Row{Values: []float64{0, 3}},
			"'@x\ty\twho\tsynthetic\n'=A1\t-\tp\t0\n\"a,b\"\t2\tq\t0\n'=A1\t3\tsynthetic\t1\n"},
		{"a,b,synthetic\n1,2,0\n3,4,1\n", Options{}, Extension{}, Row{Values: []float64{5, 6}}, "a,b,synthetic\n1,2,0\n3,4,1\n5,6,1\n"},
		{"1 0.5 0.7\n2 0.1 0.3\n", Options{Format: "ucr"}, Extension{Alone: true}, Row{Label: "2", Values: []float64{1e-7, 4}}, "2 1e-07 4\n"},
		{"@classLabel true u v\n@data\n1,2:3,4:u\n", Options{}, Extension{}, Row{Label: "v", Values: []float64{5, 6, 7, 8.5}},
			"@classLabel true u v\n@data\n1,2:3,4:u\n5,6:7,8.5:v\n"},
	} {
		if got, err := extended(t, c.content, c.options, c.e, c.row); got != c.want || err != nil {
			t.Errorf("got %q (%v), want %q", got, err, c.want)
		}
	}
}

// A table extended by its own rows reads as those rows twice.
func TestExtendedArraysReadBack(t *testing.T) {
	for _, path := range arrayFixtures(t) {
		opened, err := Open([]input.File{{Path: path}}, Options{})
		if err != nil {
			continue
		}
		rows, _ := opened.ReadAll()
		content, err := extended(t, path, Options{}, Extension{})
		if err != nil {
			t.Fatal(path, err)
		}
		again, err := Open([]input.File{fileOf(t, content)}, Options{})
		if err != nil {
			t.Fatal(path, err)
		}
		twice, err := again.ReadAll()
		same := func(a, b Row) bool { return fmt.Sprint(a.Label, a.Values) == fmt.Sprint(b.Label, b.Values) }
		if err != nil || !slices.EqualFunc(twice, slices.Concat(rows, rows), same) || again.Channels != opened.Channels || again.HoldsMarks() != strings.Contains(content, Mark) {
			t.Errorf("%s came back as %v (%v)", path, twice, err)
		}
		if !again.HoldsMarks() {
			continue
		}
		var out strings.Builder
		if err := again.Extend(&out, Extension{Rows: func(func(Row, error) bool) {}}); err != nil || out.String() != content {
			t.Errorf("%s changed, or lost its marks, when extended by no rows (%v)", path, err)
		}
	}
}

func arrayFixtures(t *testing.T) []string {
	paths, _ := filepath.Glob("testdata/*.np[yz]")
	if len(paths) == 0 {
		t.Fatal("there are no arrays")
	}
	return paths
}

func FuzzExtend(f *testing.F) {
	f.Add("sex,age,label\nM,61,a\n=F,,b\n")
	f.Add("@classLabel true u\n@data\n1,2:u\n")
	f.Fuzz(func(t *testing.T, content string) {
		if out, err := extended(t, "\n"+content, Options{Mixed: true}, Extension{Path: "o.tsv"}); err == nil && !strings.HasSuffix(out, "\n") {
			t.Errorf("%q gave %q", content, out)
		}
	})
}
