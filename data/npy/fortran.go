package npy

import (
	"io"
	"os"

	"github.com/medley/medley/data/internal/spool"
	"github.com/medley/medley/internal/raw"
)

// bandBytes is how much of an array in Fortran order is turned round at a time.
const bandBytes = 32 << 20

// transposer streams an array that is stored in Fortran order in C order. There, a band of rows
// is one run of the file for each position in a row.
type transposer struct {
	Header
	file        io.ReaderAt // the values
	row         int
	runs, band  []byte
	unread      []byte // of band
	runOfColumn []int
}

// transpose puts a transposer between the reader and its file, which is nil for a stream.
func (r *Reader) transpose(file *os.File) error {
	offset := r.offset
	if file == nil {
		copied, size, err := spool.Copy(io.LimitReader(r.stream, int64(r.dataBytes())+1))
		if err != nil {
			return err
		}
		file, offset, r.closers = copied, 0, append(r.closers, copied)
		if err := r.checkSize(int(size)); err != nil {
			return err
		}
	}
	runs, stride := []int{0}, 1
	for _, length := range r.Shape[1:] {
		longer := make([]int, 0, len(runs)*length)
		for _, run := range runs {
			for i := range length {
				longer = append(longer, run+i*stride)
			}
		}
		runs, stride = longer, stride*length
	}
	rowBytes := r.RowLen() * r.DType.Size()
	words := min(max(bandBytes/rowBytes, 1), r.Rows())*rowBytes/8 + 1
	r.stream = &transposer{
		Header: r.Header, file: io.NewSectionReader(file, int64(offset), int64(r.dataBytes())), runOfColumn: runs,
		runs: raw.Bytes(make([]uint64, words)), band: raw.Bytes(make([]uint64, words)),
	}
	return nil
}

func (t *transposer) Read(dst []byte) (int, error) {
	if len(t.unread) == 0 {
		if err := t.nextBand(); err != nil {
			return 0, err
		}
	}
	n := copy(dst, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

func (t *transposer) nextBand() error {
	size, columns := t.DType.Size(), t.RowLen()
	rows := min(len(t.band)/(columns*size), t.Rows()-t.row)
	if rows == 0 {
		return io.EOF
	}
	reads, length := columns, rows*size
	if rows == t.Rows() { // the runs touch
		reads, length = 1, columns*length
	}
	for run := range reads {
		if _, err := t.file.ReadAt(t.runs[run*length:][:length], int64((run*t.Rows()+t.row)*size)); err != nil {
			return err
		}
	}
	switch size {
	case 4:
		gather(raw.As[uint32](t.band), raw.As[uint32](t.runs), t.runOfColumn, rows, 1)
	case 8:
		gather(raw.As[uint64](t.band), raw.As[uint64](t.runs), t.runOfColumn, rows, 1)
	default:
		gather(t.band, t.runs, t.runOfColumn, rows, size)
	}
	t.row, t.unread = t.row+rows, t.band[:rows*columns*size]
	return nil
}

// gather moves elements of the given number of words from runs to rows, a cache line's worth of rows at a time.
func gather[T any](band, runs []T, runOfColumn []int, rows, words int) {
	const tile = 16
	for first := 0; first < rows; first += tile {
		for column, run := range runOfColumn {
			for row := first; row < min(first+tile, rows); row++ {
				for word := range words {
					band[(row*len(runOfColumn)+column)*words+word] = runs[(run*rows+row)*words+word]
				}
			}
		}
	}
}
