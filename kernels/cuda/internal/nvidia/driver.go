package nvidia

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

const noDevice = 100

// ErrNoGPU means that the machine has no NVIDIA driver or no card.
var ErrNoGPU = errors.New("no NVIDIA GPU")

func hasStatus(err error, status int32) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Status == status
}

// IsOutOfMemory reports whether the driver or one of the libraries failed for want of device memory.
func IsOutOfMemory(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && (failure.Name == "CUDA_ERROR_OUT_OF_MEMORY" || strings.HasSuffix(failure.Name, "_ALLOC_FAILED"))
}

// Driver is libcuda.
type Driver struct {
	*Library
	Version int // the newest CUDA that it runs: 12040 is 12.4
}

// LoadDriver loads the driver without starting it.
var LoadDriver = sync.OnceValues(func() (*Driver, error) {
	library, err := open("libcuda.so.1")
	if err != nil {
		return nil, fmt.Errorf("%w: the driver's libcuda.so.1 is not in the loader's path", ErrNoGPU)
	}
	getName, err := library.symbol("cuGetErrorName")
	if err != nil {
		return nil, err
	}
	library.statusName = func(status uintptr) string {
		var name *byte
		if _, _, _ = purego.SyscallN(getName, status, uintptr(unsafe.Pointer(&name))); name == nil {
			return fmt.Sprint("status ", int32(status))
		}
		return unix.BytePtrToString(name)
	}
	var version int32
	if err := library.Call("cuDriverGetVersion", uintptr(unsafe.Pointer(&version))); err != nil {
		return nil, err
	}
	if version < 12000 {
		return nil, fmt.Errorf("the NVIDIA driver runs CUDA %d.%d, and medley needs 12.0: install driver 525 or later", version/1000, version%1000/10)
	}
	return &Driver{library, int(version)}, nil
})

// search finds a toolkit library in a version that this driver runs.
func (d *Driver) search(name, wheel string) (*Library, error) {
	if d.Version >= 13000 {
		return search([]string{name + ".so.13", name + ".so.12"}, wheel)
	}
	return search([]string{name + ".so.12"}, wheel+"-cu12")
}

// Card describes one GPU.
type Card struct {
	Name            string
	Capability      int // 90 is 9.0
	Multiprocessors int
	Memory          int // bytes

	handle uintptr
}

// Cards starts the driver and lists the GPUs.
func (d *Driver) Cards() ([]Card, error) {
	var count int32
	err := d.Call("cuInit", 0)
	if err == nil {
		err = d.Call("cuDeviceGetCount", uintptr(unsafe.Pointer(&count)))
	}
	if hasStatus(err, noDevice) || err == nil && count == 0 {
		return nil, fmt.Errorf("%w: the driver sees no card", ErrNoGPU)
	}
	cards := make([]Card, count)
	for i := 0; i < len(cards) && err == nil; i++ {
		cards[i], err = d.card(i)
	}
	return cards, err
}

func (d *Driver) card(ordinal int) (Card, error) {
	const attributeMultiprocessors, attributeMajor, attributeMinor = 16, 75, 76
	var device, multiprocessors, major, minor int32
	var memory int
	name := make([]byte, 256)
	if err := d.Call("cuDeviceGet", uintptr(unsafe.Pointer(&device)), uintptr(ordinal)); err != nil {
		return Card{}, err
	}
	handle := uintptr(device)
	err := cmp.Or(
		d.Call("cuDeviceGetName", uintptr(unsafe.Pointer(&name[0])), uintptr(len(name)), handle),
		d.Call("cuDeviceTotalMem_v2", uintptr(unsafe.Pointer(&memory)), handle),
		d.Call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&multiprocessors)), attributeMultiprocessors, handle),
		d.Call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&major)), attributeMajor, handle),
		d.Call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&minor)), attributeMinor, handle))
	return Card{unix.ByteSliceToString(name), int(10*major + minor), int(multiprocessors), memory, handle}, err
}

// Attach makes the card's primary context current on this thread, and returns it.
func (d *Driver) Attach(card Card) (context uintptr, err error) {
	if context, err = d.Create("cuDevicePrimaryCtxRetain", card.handle); err != nil {
		return 0, err
	}
	return context, d.Call("cuCtxSetCurrent", context)
}

// Detach undoes Attach.
func (d *Driver) Detach(card Card) error {
	return cmp.Or(d.Call("cuCtxSetCurrent", 0), d.Call("cuDevicePrimaryCtxRelease_v2", card.handle))
}

// FreeMemory returns the bytes that are free on the current context's card.
func (d *Driver) FreeMemory() (int, error) {
	var free, total int
	err := d.Call("cuMemGetInfo_v2", uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	return free, err
}

// AllocHost returns page-locked host memory.
func (d *Driver) AllocHost(bytes int) ([]byte, error) {
	var start *byte
	if err := d.Call("cuMemHostAlloc", uintptr(unsafe.Pointer(&start)), uintptr(bytes), 0); err != nil {
		return nil, err
	}
	return unsafe.Slice(start, bytes), nil
}

// Function finds a kernel in a module.
func (d *Driver) Function(module uintptr, name string) (uintptr, error) {
	return d.Create("cuModuleGetFunction", module, uintptr(unsafe.Pointer(cString(name))))
}

// Dim is the size of a grid or a block. A zero counts as one.
type Dim struct{ X, Y, Z int }

// Launch starts a kernel. Each argument points to a value laid out as the kernel's parameter is.
func (d *Driver) Launch(function uintptr, grid, block Dim, sharedBytes int, stream uintptr, args []unsafe.Pointer) error {
	size := func(n int) uintptr { return uintptr(max(n, 1)) }
	return d.Call("cuLaunchKernel", function, size(grid.X), size(grid.Y), size(grid.Z), size(block.X), size(block.Y), size(block.Z),
		uintptr(sharedBytes), stream, uintptr(unsafe.Pointer(unsafe.SliceData(args))), 0)
}

// Capture returns an executable graph of the work that enqueue puts on the stream.
func (d *Driver) Capture(stream uintptr, enqueue func() error) (uintptr, error) {
	const threadLocal = 1 // other devices' threads may allocate meanwhile
	if err := d.Call("cuStreamBeginCapture_v2", stream, threadLocal); err != nil {
		return 0, err
	}
	var graph uintptr
	err := cmp.Or(enqueue(), d.Call("cuStreamEndCapture", stream, uintptr(unsafe.Pointer(&graph))))
	if graph != 0 {
		defer func() { _ = d.Call("cuGraphDestroy", graph) }()
	}
	if err != nil {
		return 0, err
	}
	return d.Create("cuGraphInstantiateWithFlags", graph, 0)
}

// Milliseconds returns the device's time for the work that enqueue puts on the stream.
func (d *Driver) Milliseconds(stream uintptr, enqueue func() error) (float32, error) {
	var events [2]uintptr
	for i := range events {
		event, err := d.Create("cuEventCreate", 0)
		if err != nil {
			return 0, err
		}
		defer func() { _ = d.Call("cuEventDestroy_v2", event) }()
		events[i] = event
	}
	var elapsed float32
	err := cmp.Or(d.Call("cuEventRecord", events[0], stream), enqueue(), d.Call("cuEventRecord", events[1], stream),
		d.Call("cuEventSynchronize", events[1]), d.Call("cuEventElapsedTime", uintptr(unsafe.Pointer(&elapsed)), events[0], events[1]))
	return elapsed, err
}
