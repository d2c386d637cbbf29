package cuda

import (
	"regexp"
	"testing"
)

func TestTopicKernelsKeepTheirValuesInRegisters(t *testing.T) {
	compiler, local := open(t, 0).compiler, regexp.MustCompile(`[1-9]\d* bytes (spill|stack frame)`)
	for m, capability := range map[module]int{gibbsModule(100, false): 90, gibbsModule(2048, true): 75, mixturesModule(100, true): 90} {
		_, log, err := compiler.Compile(m.source(), embedded("*.cuh"), append(compilerOptions(capability), "--ptxas-options=-v"))
		if t.Logf("%v\n%s", m, log); err != nil || local.MatchString(log) {
			t.Errorf("%v does not compile, or uses local memory: %v", m, err)
		}
	}
}
