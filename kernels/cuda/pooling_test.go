package cuda

import (
	"regexp"
	"testing"
)

func TestPoolingKeepsItsValuesInRegisters(t *testing.T) {
	compiler, spills := open(t, 0).compiler, regexp.MustCompile(`[1-9]\d* bytes (spill|stack frame)`)
	for _, m := range []module{{"pooling.cu", "T=bf16 V=8 MAXIMUM=true"}, {"pooling.cu", "T=bf16 V=8 MAXIMUM=false"}} {
		_, log, err := compiler.Compile(m.source(), embedded("*.cuh"), append(compilerOptions(90), "--ptxas-options=-v"))
		if t.Logf("%v\n%s", m, log); err != nil || spills.MatchString(log) {
			t.Errorf("%v does not compile, or uses local memory: %v", m, err)
		}
	}
}
