package weights

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/nlpodyssey/safetensors"

	"github.com/medley/medley/internal/raw"
)

// maxElements is far above any real tensor, and low enough that sizes in bytes cannot overflow.
const maxElements = 1 << 48

// chunkElements bounds the buffer that a conversion goes through.
const chunkElements = 1 << 15

// tensor says where in a file a tensor's elements are.
type tensor struct {
	dtype   safetensors.DType
	shape   []int
	count   int
	start   int64 // the first element's place, in bytes
	strides []int // in elements; nil when the tensor is dense and row-major
	span    int   // with strides, the elements from the first to the last
}

func countElements(shape []int) (int, error) {
	count := 1
	for _, size := range shape {
		if size < 0 || size > maxElements/max(count, 1) {
			return 0, fmt.Errorf("impossible shape %v", shape)
		}
		count *= size
	}
	return count, nil
}

func (t tensor) read(file io.ReaderAt, dst []float32) error {
	if len(dst) != t.count {
		return fmt.Errorf("shape %v holds %d values, expected %d", t.shape, t.count, len(dst))
	}
	if t.strides == nil {
		return t.readDense(file, dst)
	}
	stored := make([]float32, t.span)
	if err := t.readDense(file, stored); err != nil {
		return err
	}
	gather(dst, stored, t.shape, t.strides)
	return nil
}

func (t tensor) readDense(file io.ReaderAt, dst []float32) error {
	r := io.NewSectionReader(file, t.start, int64(len(dst))*int64(t.dtype.Size()))
	var err error
	switch t.dtype {
	case safetensors.F32:
		_, err = io.ReadFull(r, raw.Bytes(dst))
	case safetensors.F16:
		err = readConverted(r, dst, raw.FromF16)
	case safetensors.BF16:
		err = readConverted(r, dst, raw.FromBF16)
	case safetensors.F64:
		err = readConverted(r, dst, func(x float64) float32 { return float32(x) })
	default:
		return fmt.Errorf("type %s is not floating point", t.dtype)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file was truncated while open")
	}
	return err
}

func readConverted[T raw.Number](r io.Reader, dst []float32, convert func(T) float32) error {
	buffer := make([]T, min(len(dst), chunkElements))
	for chunk := range slices.Chunk(dst, chunkElements) {
		stored := buffer[:len(chunk)]
		if _, err := io.ReadFull(r, raw.Bytes(stored)); err != nil {
			return err
		}
		for i, value := range stored {
			chunk[i] = convert(value)
		}
	}
	return nil
}

// gather copies a strided view, which has at least one element, into row-major order.
func gather(dst, stored []float32, shape, strides []int) {
	if len(shape) == 1 {
		for i := range dst {
			dst[i] = stored[i*strides[0]]
		}
		return
	}
	inner := len(dst) / shape[0]
	for i := range shape[0] {
		gather(dst[i*inner:(i+1)*inner], stored[i*strides[0]:], shape[1:], strides[1:])
	}
}
