package nvidia

import (
	"cmp"
	"fmt"
	"sync"
	"unsafe"
)

// FFT is cuFFT.
type FFT struct {
	*Library
	Version int // 11201 is 11.2.1
}

// LoadFFT finds and loads cuFFT, whose major version is one behind CUDA's.
var LoadFFT = sync.OnceValues(func() (*FFT, error) {
	driver, err := LoadDriver()
	if err != nil {
		return nil, err
	}
	files, wheel := []string{"libcufft.so.12", "libcufft.so.11"}, "nvidia-cufft"
	if driver.Version < 13000 {
		files, wheel = files[1:], wheel+"-cu12"
	}
	library, err := search(files, wheel)
	if err != nil {
		return nil, err
	}
	library.statusName = func(status uintptr) string { return fmt.Sprint("status ", int32(status)) }
	var version int32
	if err := library.Call("cufftGetVersion", uintptr(unsafe.Pointer(&version))); err != nil {
		return nil, err
	}
	return &FFT{library, int(version)}, nil
})

// Plan transforms one complex matrix, in place and without scaling.
type Plan struct {
	fft    *FFT
	handle uintptr
}

// Direction is the sign of a transform's exponent.
type Direction int

// The two directions.
const (
	Forward Direction = -1
	Inverse Direction = 1
)

// NewPlan allocates device memory, so it cannot be called during a capture.
func (f *FFT) NewPlan(height, width int, stream uintptr) (*Plan, error) {
	const complexToComplex = 0x29
	handle, err := f.Create("cufftPlan2d", uintptr(height), uintptr(width), complexToComplex)
	if err != nil {
		return nil, err
	}
	p := &Plan{f, handle}
	if err := f.Call("cufftSetStream", handle, stream); err != nil {
		return nil, cmp.Or(err, p.Close())
	}
	return p, nil
}

// Run puts the transform on the plan's stream.
func (p *Plan) Run(matrix uintptr, direction Direction) error {
	return p.fft.Call("cufftExecC2C", p.handle, matrix, matrix, uintptr(direction))
}

// Close releases the plan.
func (p *Plan) Close() error { return p.fft.Call("cufftDestroy", p.handle) }
