package picture

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/medley/medley/data/npy"
)

func counting(t testing.TB, shape ...int) []byte {
	header := npy.Header{DType: npy.Int16, Shape: shape}
	values := make([]float32, header.Rows()*header.RowLen())
	for i := range values {
		values[i] = float32(i)
	}
	var file bytes.Buffer
	if err := npy.WriteAll(&file, header, values); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func firstOf(file []byte) (*Stack, *Picture, error) {
	array, err := npy.NewReader(bytes.NewReader(file), "array")
	if err != nil {
		return nil, nil, err
	}
	stack, err := NewStack(array)
	if err != nil {
		return nil, nil, err
	}
	p, err := stack.Next()
	return stack, p, err
}

func TestStackLayouts(t *testing.T) {
	// Each gives the count, frames, channels, height and width, and the first image's last plane's first two values.
	for want, shape := range map[string][]int{
		"1 1 1 5 6 [0 1]": {5, 6}, "1 1 3 5 6 [2 5]": {5, 6, 3}, "3 1 1 5 6 [0 1]": {3, 5, 6}, "2 1 3 5 6 [2 6]": {2, 5, 6, 4},
		"2 1 3 5 6 [60 61]": {2, 3, 5, 6}, "2 7 1 5 6 [180 181]": {2, 7, 5, 6}, "4 7 1 5 6 [180 181]": {4, 7, 5, 6, 1},
	} {
		stack, p, err := firstOf(counting(t, shape...))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(stack.Count, p.Frames, p.Channels, p.Height, p.Width, p.Plane(p.Planes() - 1)[:2]); got != want {
			t.Errorf("%v gives %s, want %s", shape, got, want)
		}
	}
	for _, shape := range [][]int{{9}, {2, 0, 5}, {2, 2, 2, 5, 5}} {
		if _, _, err := firstOf(counting(t, shape...)); err == nil {
			t.Errorf("%v was taken for images", shape)
		}
	}
}

func FuzzStack(f *testing.F) {
	f.Add(counting(f, 2, 5, 6, 3))
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, p, err := firstOf(file); err == nil && len(p.Pixels) != p.Planes()*p.Width*p.Height {
			t.Fatalf("%d values in %+v", len(p.Pixels), *p)
		}
	})
}
