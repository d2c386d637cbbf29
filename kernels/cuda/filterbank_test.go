package cuda

import (
	"regexp"
	"testing"
)

func TestSpectralKernelsKeepTheirValuesInRegisters(t *testing.T) {
	compiler := open(t, 0).compiler
	for _, m := range []module{waveletModule, fusedBankModule(512, 512), fusedBankModule(576, 576), fusedBankModule(384, 1152)} {
		_, log, err := compiler.Compile(m.source(), embedded("*.cuh"), append(compilerOptions(90), "--ptxas-options=-v"))
		if t.Logf("%v\n%s", m, log); err != nil || regexp.MustCompile(`[1-9]\d* bytes (spill|stack frame)`).MatchString(log) {
			t.Errorf("%v does not compile, or uses local memory: %v", m, err)
		}
	}
}
