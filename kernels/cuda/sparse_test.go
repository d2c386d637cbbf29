package cuda

import (
	"regexp"
	"testing"
)

func TestSparseKernelsKeepTheirValuesInRegisters(t *testing.T) {
	compiler := open(t, 0).compiler
	local := regexp.MustCompile(`[1-9]\d* bytes (spill|stack frame)`)
	for _, m := range []module{sparseModule(1), sparseModule(16)} {
		_, log, err := compiler.Compile(m.source(), embedded("*.cuh"), append(compilerOptions(90), "--ptxas-options=-v"))
		if t.Logf("%v\n%s", m, log); err != nil || local.MatchString(log) {
			t.Errorf("%v does not compile, or uses local memory: %v", m, err)
		}
	}
}
