package cuda

import (
	"regexp"
	"testing"
)

func TestTranslationKernelsKeepTheirValuesInRegisters(t *testing.T) {
	compiler := open(t, 0).compiler
	local := regexp.MustCompile(`[1-9]\d* bytes (spill|stack frame)`)
	for _, m := range []module{
		{"translation.cu", "WIDTH=512 PROJECTION=1 EUCLIDEAN=0 NEGATIVES=32"},
		{"translation.cu", "WIDTH=128 PROJECTION=2 EUCLIDEAN=1 NEGATIVES=1"},
		{"links.cu", "WIDTH=128 PROJECTION=2 EUCLIDEAN=0"},
	} {
		_, log, err := compiler.Compile(m.source(), embedded("*.cuh"), append(compilerOptions(90), "--ptxas-options=-v"))
		if t.Logf("%v\n%s", m, log); err != nil || local.MatchString(log) {
			t.Errorf("%v does not compile, or uses local memory: %v", m, err)
		}
	}
}
