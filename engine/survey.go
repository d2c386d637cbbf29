package engine

import (
	"strings"

	"github.com/medley/medley/kernels/cpu"
	"github.com/medley/medley/kernels/cuda"
)

// Finding is one thing that a back end needs: what was found, or why nothing was.
type Finding = cuda.Finding

// GPUs returns the number of cards that "cuda:N" can name, which is at least 1, or why there is none.
func GPUs() (int, error) { return cuda.Count() }

// CacheFolder returns where medley keeps things between runs.
func CacheFolder() (string, error) { return cuda.CacheFolder() }

// Survey reports what the machine offers each back end, without opening a device.
func Survey() []Finding {
	findings := append([]Finding{{Name: "cpu", Found: strings.Join(cpu.InstructionSets(), ", ")}}, cuda.Survey()...)
	folder, err := cuda.CacheFolder()
	return append(findings, Finding{Name: "kernel cache", Found: folder, Err: err})
}
