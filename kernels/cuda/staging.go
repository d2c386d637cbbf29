package cuda

import (
	"cmp"
	"runtime"
	"unsafe"

	"github.com/medley/medley/kernels"
)

// staging is page-locked memory, with an event that marks the end of its last launch.
type staging struct {
	device   *Device
	bytes    []byte
	event    uintptr
	inFlight bool
	args     [1]uintptr // for calls that must not allocate

	// The task for the device's thread is made once, and takes its arguments from here.
	launch  func() error
	program *program
	in, out kernels.Tensor
}

// Stage implements [kernels.Device].
func (d *Device) Stage(bytes int) (kernels.Staging, error) {
	const blockingWithoutTiming = 1 | 2 // a waiting thread sleeps, and leaves its core to the tokenizer
	s := &staging{device: d}
	s.launch = s.enqueue
	err := d.do(func() (err error) {
		if s.bytes, err = d.driver.AllocHost(bytes); err == nil {
			s.event, err = d.driver.Create("cuEventCreate", blockingWithoutTiming)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *staging) Bytes() []byte { return s.bytes }

// address is safe to keep, as the memory is the driver's and not Go's.
func (s *staging) address() uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(s.bytes))) }

func (s *staging) Launch(p kernels.Program, in, out kernels.Tensor) error {
	checkCopy(in.Size()+out.Size(), len(s.bytes))
	s.program, s.in, s.out, s.inFlight = p.(*program), in, out, true
	return s.device.do(s.launch)
}

// enqueue keeps the copies out of the graph, so that one graph serves every staging.
func (s *staging) enqueue() (err error) {
	d, inBytes, outBytes := s.device, uintptr(s.in.Size()), uintptr(s.out.Size())
	if inBytes > 0 {
		err = d.call("cuMemcpyHtoDAsync_v2", addressOf(s.in), s.address(), inBytes, d.stream)
	}
	if err == nil {
		err = s.program.enqueue()
	}
	if err == nil && outBytes > 0 {
		err = d.call("cuMemcpyDtoHAsync_v2", s.address()+inBytes, addressOf(s.out), outBytes, d.stream)
	}
	return cmp.Or(err, d.call("cuEventRecord", s.event, d.stream))
}

// Wait sleeps on the caller's own thread, so that the device's thread stays free to launch.
func (s *staging) Wait() error {
	if !s.inFlight {
		return nil
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	call := func(function string, handle uintptr) error {
		s.args[0] = handle
		return s.device.driver.Call(function, s.args[:]...)
	}
	err := cmp.Or(call("cuCtxSetCurrent", s.device.context), call("cuEventSynchronize", s.event), call("cuCtxSetCurrent", 0))
	s.inFlight = err != nil
	return err
}

func (s *staging) Free() {
	s.device.destroy("cuEventDestroy_v2", s.event)
	s.device.destroy("cuMemFreeHost", s.address())
}
