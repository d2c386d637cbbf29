package engine

import (
	"fmt"
	"slices"
	"testing"

	"github.com/medley/medley/kernels"
)

// tracer notes where in the flat gradients each call of a step works.
type tracer struct {
	kernels.Recorder
	calls *[]string
}

func (r tracer) note(what string, t kernels.Tensor) {
	*r.calls = append(*r.calls, fmt.Sprint(what, " ", t.Offset/4/(sumElements/2), "+", t.Len()/(sumElements/2)))
}
func (r tracer) Clear(op kernels.Clear)       { r.note("write", op.Out) }
func (r tracer) StartSum(op kernels.StartSum) { r.note("sum", op.X) }
func (r tracer) AwaitSums(kernels.AwaitSums)  { *r.calls = append(*r.calls, "await") }

type anotherTeam struct{ alone }

func TestSumsStartAsSoonAsTheirGradientsAreFinal(t *testing.T) {
	device := &Device{team: anotherTeam{}}
	set := &Parameters{device: device, Decayed: 5 * sumElements / 2}
	for i := range 5 {
		set.Add("", 1, sumElements/2, true).start = i * sumElements / 2
	}
	set.Gradients = &Array{Tensor: kernels.Tensor{Buffer: &kernels.Buffer{}, DType: kernels.F32, Rows: 1, Cols: set.Decayed}}
	step, err := device.Record(Training, func(g *Graph) {
		for _, i := range []int{4, 3, 2, 1, 0, 2} { // one weight is used twice
			Emit(g, kernels.Recorder.Clear, kernels.Clear{Out: set.list[i].In(set.Gradients)})
		}
		g.SumGradients(set)
	})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, call := range step.graph.calls {
		call(tracer{calls: &got})
	}
	want := []string{"write 4+1", "write 3+1", "sum 3+2", "write 2+1", "write 1+1", "write 0+1", "write 2+1", "sum 1+2", "sum 0+1", "await"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
