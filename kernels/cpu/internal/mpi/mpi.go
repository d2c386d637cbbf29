// Package mpi loads Open MPI, or a library with MPICH's binary interface, at run time and without cgo.
package mpi

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"unsafe"

	"github.com/ebitengine/purego"
)

// World is all the processes that the launcher started. Its calls must not overlap.
type World struct {
	Rank, Size int

	library, allReduce            uintptr
	everyone, float, sum, inPlace uintptr
	args                          [6]uintptr
}

// load prefers the library beside the mpirun on the PATH, which is the one that can talk to it.
func load() (uintptr, error) {
	folders := []string{""}
	if launcher, err := exec.LookPath("mpirun"); err == nil {
		folders = []string{filepath.Join(filepath.Dir(launcher), "../lib"), ""}
	}
	files := []string{"libmpi.so.40", "libmpi.so.12", "libmpich.so.12", "libmpi.dylib"}
	if os.Getenv("PMI_RANK") != "" && os.Getenv("PMIX_RANK") == "" { // MPICH's way of starting
		files[0], files[2] = files[2], files[0]
	}
	for _, folder := range folders {
		for _, file := range files {
			// Open MPI's plug-ins look for the library's symbols among the global ones.
			if library, err := purego.Dlopen(filepath.Join(folder, file), purego.RTLD_LAZY|purego.RTLD_GLOBAL); err == nil {
				return library, nil
			}
		}
	}
	return 0, errors.New("training on several CPU ranks needs Open MPI or MPICH, and libmpi is neither beside mpirun nor in the loader's path")
}

// Start joins the other processes. A process can do that only once.
func Start() (w *World, err error) {
	// MPICH's handles are constants, and Open MPI's the addresses of variables.
	w = &World{everyone: 0x44000000, float: 0x4c00040a, sum: 0x58000003, inPlace: ^uintptr(0)}
	if w.library, err = load(); err != nil {
		return nil, err
	}
	if everyone, absent := purego.Dlsym(w.library, "ompi_mpi_comm_world"); absent == nil {
		w.everyone, w.inPlace = everyone, 1
		w.float, _ = purego.Dlsym(w.library, "ompi_mpi_float")
		w.sum, _ = purego.Dlsym(w.library, "ompi_mpi_op_sum")
	}
	if w.allReduce, err = purego.Dlsym(w.library, "MPI_Allreduce"); err != nil {
		return nil, err
	}
	const serialized = 2 // any thread may call, but one at a time
	var provided, rank, size int32
	if err := w.call("MPI_Init_thread", 0, 0, serialized, uintptr(unsafe.Pointer(&provided))); err != nil {
		return nil, err
	}
	if provided < serialized {
		return nil, errors.New("this MPI was built without support for threads")
	}
	err = cmp.Or(w.call("MPI_Comm_rank", w.everyone, uintptr(unsafe.Pointer(&rank))), w.call("MPI_Comm_size", w.everyone, uintptr(unsafe.Pointer(&size))))
	w.Rank, w.Size = int(rank), int(size)
	return w, err
}

//go:uintptrescapes
func (w *World) call(name string, args ...uintptr) error {
	function, err := purego.Dlsym(w.library, name)
	if err != nil {
		return err
	}
	status, _, _ := purego.SyscallN(function, args...)
	return failure(name, status)
}

func failure(name string, status uintptr) error {
	if int32(status) != 0 {
		return fmt.Errorf("%s failed with error %d", name, int32(status))
	}
	return nil
}

// Sum replaces x by the sum of every rank's. The memory must be outside Go's heap.
func (w *World) Sum(x []float32) error {
	w.args = [6]uintptr{w.inPlace, uintptr(unsafe.Pointer(&x[0])), uintptr(len(x)), w.float, w.sum, w.everyone}
	status, _, _ := purego.SyscallN(w.allReduce, w.args[:]...)
	return failure("MPI_Allreduce", status)
}

// Finish waits for every rank to call it.
func (w *World) Finish() error { return w.call("MPI_Finalize") }
