package cuda

import (
	"regexp"
	"testing"

	"github.com/medley/medley/kernels"
)

func TestGANKernelsKeepTheirValuesInRegisters(t *testing.T) {
	m, _ := ganModule(kernels.GANShape{Features: 140, Classes: 5, Components: 20, Latent: 64, Hidden: 256})
	_, log, err := open(t, 0).compiler.Compile(m.source(), embedded("*.cuh"), append(compilerOptions(90), "--ptxas-options=-v"))
	if t.Log(log); err != nil || regexp.MustCompile(`[1-9]\d* bytes (spill|stack frame)`).MatchString(log) {
		t.Errorf("%v does not compile, or uses local memory: %v", m, err)
	}
}
