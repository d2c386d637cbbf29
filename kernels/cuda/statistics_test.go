package cuda

import (
	"regexp"
	"testing"

	"github.com/medley/medley/kernels"
)

func TestStatisticsKernelsKeepTheirValuesInRegisters(t *testing.T) {
	compiler, local := open(t, 0).compiler, regexp.MustCompile(`[1-9]\d* bytes (spill|stack frame)`)
	for m, capability := range map[module]int{
		scatterModule(kernels.BF16, 4): 90, scatterModule(kernels.F32, 4): 75, projectModule(4): 90, reductionModule: 90, reflectModule(1024): 90,
	} {
		_, log, err := compiler.Compile(m.source(), embedded("*.cuh"), append(compilerOptions(capability), "--ptxas-options=-v"))
		if t.Logf("%v\n%s", m, log); err != nil || local.MatchString(log) {
			t.Errorf("%v does not compile, or uses local memory: %v", m, err)
		}
	}
}
