package cuda

import (
	"fmt"

	"github.com/medley/medley/kernels/cuda/internal/nvidia"
)

// Finding is one thing that CUDA needs: what was found, or why nothing was.
type Finding struct {
	Name, Found string
	Err         error
}

// Count returns the number of cards that the driver sees.
func Count() (int, error) {
	driver, err := nvidia.LoadDriver()
	if err != nil {
		return 0, err
	}
	cards, err := driver.Cards()
	return len(cards), err
}

// Survey looks for the driver, the libraries and the cards, without opening one.
func Survey() []Finding {
	driver, err := nvidia.LoadDriver()
	if err != nil {
		return []Finding{{Name: "driver", Err: err}}
	}
	findings := []Finding{{Name: "driver", Found: fmt.Sprintf("runs CUDA %d.%d", driver.Version/1000, driver.Version%1000/10)}}
	if compiler, err := nvidia.LoadCompiler(); err != nil {
		findings = append(findings, Finding{Name: "NVRTC", Err: err})
	} else {
		findings = append(findings, Finding{Name: "NVRTC", Found: compiler.Version + ", " + compiler.Path})
	}
	if blas, err := nvidia.LoadBlas(); err != nil {
		findings = append(findings, Finding{Name: "cuBLASLt", Err: err})
	} else {
		findings = append(findings, Finding{Name: "cuBLASLt", Found: fmt.Sprintf("%d.%d, %s", blas.Version/10000, blas.Version/100%100, blas.Path)})
	}
	// Only very large transforms need cuFFT, so its absence is no fault.
	if fft, err := nvidia.LoadFFT(); err != nil {
		findings = append(findings, Finding{Name: "cuFFT", Found: "optional; " + err.Error()})
	} else {
		findings = append(findings, Finding{Name: "cuFFT", Found: fmt.Sprintf("%d.%d, %s", fft.Version/1000, fft.Version%1000/100, fft.Path)})
	}
	if nccl, err := nvidia.LoadNCCL(); err != nil {
		findings = append(findings, Finding{Name: "NCCL", Found: "only for training on several cards; " + err.Error()})
	} else {
		findings = append(findings, Finding{Name: "NCCL", Found: nccl.Path})
	}
	cards, err := driver.Cards()
	if err != nil {
		return append(findings, Finding{Name: "cards", Err: err})
	}
	for ordinal, card := range cards {
		info, err := describe(card, Options{Ordinal: ordinal})
		findings = append(findings, Finding{info.Name, fmt.Sprintf("%s, %v", info.Description, info.Compute), err})
	}
	return findings
}
