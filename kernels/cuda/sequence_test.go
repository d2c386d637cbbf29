package cuda

import (
	"regexp"
	"testing"

	"github.com/medley/medley/kernels"
)

func TestTaggerKernelsKeepTheirValuesInRegisters(t *testing.T) {
	const hopper = 90
	compiler, spills := open(t, 0).compiler, regexp.MustCompile(`[1-9]\d* bytes (spill|stack frame)`)
	narrow, _ := tensorGRU(128, hopper)
	wide, _ := tensorGRU(256, hopper)
	for _, m := range []module{narrow, wide, chainModule(kernels.BF16, 25), chainModule(kernels.BF16, 100), {"rows.cu", "T=bf16 V=8"}} {
		_, log, err := compiler.Compile(m.source(), embedded("*.cuh"), append(compilerOptions(hopper), "--ptxas-options=-v"))
		if t.Logf("%v\n%s", m, log); err != nil || spills.MatchString(log) {
			t.Errorf("%v does not compile, or uses local memory: %v", m, err)
		}
	}
}
