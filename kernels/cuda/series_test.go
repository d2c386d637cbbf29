package cuda

import (
	"regexp"
	"testing"

	"github.com/medley/medley/kernels"
)

func TestSeriesKernelsKeepTheirValuesInRegisters(t *testing.T) {
	compiler := open(t, 0).compiler
	local := regexp.MustCompile(`[1-9]\d* bytes (spill|stack frame)`)
	for _, m := range []module{filterModule(1), filterModule(kernels.MaxGroupChannels), {file: "summary.cu"}, {file: "cluster.cu"}} {
		_, log, err := compiler.Compile(m.source(), embedded("*.cuh"), append(compilerOptions(90), "--ptxas-options=-v"))
		if t.Logf("%v\n%s", m, log); err != nil || local.MatchString(log) {
			t.Errorf("%v does not compile, or uses local memory: %v", m, err)
		}
	}
}
