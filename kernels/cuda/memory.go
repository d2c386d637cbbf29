package cuda

import (
	"cmp"
	"unsafe"

	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cuda/internal/nvidia"
)

type memory struct {
	device  *Device
	address uintptr
}

// addressOf returns zero for an absent tensor.
func addressOf(t kernels.Tensor) uintptr { return bufferAddress(t.Buffer) + uintptr(t.Offset) }

func bufferAddress(b *kernels.Buffer) uintptr {
	if b == nil {
		return 0
	}
	return b.Memory.(*memory).address + uintptr(b.Offset)
}

// Alloc implements [kernels.Device].
func (d *Device) Alloc(bytes int) (kernels.Memory, error) {
	m := &memory{device: d}
	err := d.do(func() (err error) {
		m.address, err = d.allocate(bytes)
		return err
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

func (d *Device) allocate(bytes int) (uintptr, error) {
	address, err := d.driver.Create("cuMemAlloc_v2", uintptr(max(bytes, 1)))
	return address, d.explain(err, bytes)
}

// explain turns a failure for want of memory into the contract's error. If a library was the one
// that asked, the size is unknown and wanted is 0.
func (d *Device) explain(err error, wanted int) error {
	if !nvidia.IsOutOfMemory(err) {
		return err
	}
	free, _ := d.driver.FreeMemory()
	return &kernels.OutOfMemoryError{Device: d.info.Name, Wanted: wanted, Free: free, Total: d.card.Memory}
}

func (m *memory) Free() { m.device.destroy("cuMemFree_v2", m.address) }

// destroy releases something once the stream has finished with it. That fails only after a fault,
// which lasts, and which the next call reports.
func (d *Device) destroy(function string, handle uintptr) {
	_ = d.do(func() error { return cmp.Or(d.synchronize(), d.call(function, handle)) })
}

// Write implements [kernels.Device]. The copy goes on the stream, since kernels there would not
// wait for one made elsewhere.
func (d *Device) Write(dst kernels.Tensor, src []byte) error {
	return d.do(func() error { return d.write(addressOf(dst), src, dst.Size()) })
}

// Read implements [kernels.Device].
func (d *Device) Read(dst []byte, src kernels.Tensor) error {
	return d.do(func() error { return d.read(dst, addressOf(src), src.Size()) })
}

func (d *Device) write(dst uintptr, src []byte, room int) error {
	checkCopy(len(src), room)
	err := d.driver.Call("cuMemcpyHtoDAsync_v2", dst, uintptr(unsafe.Pointer(unsafe.SliceData(src))), uintptr(len(src)), d.stream)
	return cmp.Or(err, d.synchronize())
}

func (d *Device) read(dst []byte, src uintptr, room int) error {
	checkCopy(len(dst), room)
	err := d.driver.Call("cuMemcpyDtoHAsync_v2", uintptr(unsafe.Pointer(unsafe.SliceData(dst))), src, uintptr(len(dst)), d.stream)
	return cmp.Or(err, d.synchronize())
}

func checkCopy(bytes, room int) {
	if bytes > room {
		panic("cuda: a copy is longer than its tensor")
	}
}
