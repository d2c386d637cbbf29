// Package ranks reads from the environment where a process stands among those that a launcher started.
package ranks

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
)

// The launchers.
const (
	Torchrun   = "torchrun"
	Mpirun     = "mpirun"
	Slurm      = "Slurm"
	Kubernetes = "Kubernetes"
)

// Place is one process's place in its job. A process that no launcher started is rank 0 of 1.
type Place struct {
	Launcher   string // empty if there is none
	Rank, Size int
	Local      int // the rank among those on the same host
}

// launcher names one launcher's variables. It started the process if sign is set.
type launcher struct{ name, sign, rank, size, local string }

// launchers has the innermost first: torchrun and mpirun are often run inside a job of Slurm's or a pod.
var launchers = []launcher{
	{Torchrun, "TORCHELASTIC_RUN_ID", "RANK", "WORLD_SIZE", "LOCAL_RANK"},
	{Mpirun, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
	{Mpirun, "MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"}, // MPICH's and Intel's
	// A batch script has SLURM_PROCID and SLURM_NTASKS too, though it is one process. Only srun sets the sign.
	{Slurm, "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
	{Kubernetes, "JOB_COMPLETION_INDEX", "JOB_COMPLETION_INDEX", "WORLD_SIZE", ""},
	{Torchrun, "WORLD_SIZE", "RANK", "WORLD_SIZE", "LOCAL_RANK"}, // others that follow its convention
}

// Find reads the process's environment.
func Find() (Place, error) { return From(os.Getenv) }

// From reads any environment.
func From(getenv func(name string) string) (Place, error) {
	for _, l := range launchers {
		// The other tasks of "srun --pty bash" do not run what is typed into it.
		if getenv(l.sign) != "" && getenv(l.rank) != "" && (l.name != Slurm || getenv("SLURM_PTY_PORT") == "") {
			return l.read(getenv)
		}
	}
	return Place{Size: 1}, nil
}

func (l launcher) read(getenv func(string) string) (Place, error) {
	p := Place{Launcher: l.name}
	if getenv(l.size) == "" {
		return Place{}, fmt.Errorf("%s set %s, but %s is missing: set it to the number of ranks, or to 1 if each works alone", l.name, l.rank, l.size)
	}
	var err error
	number := func(name string) int {
		n, fault := strconv.ParseUint(cmp.Or(getenv(name), "0"), 10, 31)
		if fault != nil && err == nil {
			err = fmt.Errorf("%s is %q, which is not a whole number", name, getenv(name))
		}
		return int(n)
	}
	p.Rank, p.Size, p.Local = number(l.rank), number(l.size), number(l.local)
	if p.Size == 1 && l.name == Kubernetes {
		p.Rank = 0
	}
	if err == nil && p.Rank >= p.Size {
		err = fmt.Errorf("%s is %d, which is not below %s, %d", l.rank, p.Rank, l.size, p.Size)
	}
	return p, err
}

func (p Place) String() string {
	return fmt.Sprintf("rank %d of %d under %s", p.Rank, p.Size, cmp.Or(p.Launcher, "no launcher"))
}
