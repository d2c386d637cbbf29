package cpu

import (
	"fmt"

	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cpu/internal/mpi"
)

// Join implements [kernels.Device].
func (d *Device) Join(team kernels.Team) (leave func() error, err error) {
	world, err := mpi.Start()
	if err != nil {
		return nil, err
	}
	if world.Size != team.Size() {
		return nil, fmt.Errorf("MPI sees %d of the job's %d ranks: start them with mpirun, or with srun --mpi=pmix", world.Size, team.Size())
	}
	d.world = world
	return world.Finish, nil
}

// StartSum finishes on the spot, since every core is busy with the backward pass anyway.
func (r *recorder) StartSum(op kernels.StartSum) {
	if x := floats(op.X); r.world != nil {
		r.add(func() { r.fault = r.world.Sum(x) })
	}
}

func (*recorder) AwaitSums(kernels.AwaitSums) {}
