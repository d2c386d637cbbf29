package ranks

import (
	"strings"
	"testing"
)

func from(environment string) (Place, error) {
	values := map[string]string{}
	for pair := range strings.FieldsSeq(environment) {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return From(func(name string) string { return values[name] })
}

func TestLaunchers(t *testing.T) {
	const (
		script = "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_LOCALID=0 "
		step   = script + "SLURM_STEP_ID=2 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=3 SLURM_LOCALID=1 "
	)
	alone, srun := Place{Size: 1}, Place{Launcher: Slurm, Rank: 3, Size: 4, Local: 1}
	for environment, want := range map[string]Place{
		"":                           alone,
		"RANK=3":                     alone,
		script:                       alone,
		step + "SLURM_PTY_PORT=4000": alone,
		step:                         srun,
		step + "RANK=0 WORLD_SIZE=8": srun, // exported by the batch script
		step + "TORCHELASTIC_RUN_ID=x RANK=9 WORLD_SIZE=16 LOCAL_RANK=2":                      {Torchrun, 9, 16, 2},
		script + "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6 OMPI_COMM_WORLD_LOCAL_RANK=2": {Launcher: Mpirun, Rank: 5, Size: 6, Local: 2},
		"PMI_RANK=5 PMI_SIZE=6 MPI_LOCALRANKID=2":                                             {Launcher: Mpirun, Rank: 5, Size: 6, Local: 2},
		"JOB_COMPLETION_INDEX=2 WORLD_SIZE=3":                                                 {Launcher: Kubernetes, Rank: 2, Size: 3},
		"JOB_COMPLETION_INDEX=2 WORLD_SIZE=1":                                                 {Launcher: Kubernetes, Size: 1},
		"RANK=1 WORLD_SIZE=2":                                                                 {Launcher: Torchrun, Rank: 1, Size: 2},
	} {
		if got, err := from(environment); err != nil || got != want {
			t.Errorf("%s: got %#v, %v; want %#v", environment, got, err, want)
		}
	}
}

func TestFaultsNameTheVariable(t *testing.T) {
	for environment, want := range map[string]string{
		"JOB_COMPLETION_INDEX=2": "WORLD_SIZE is missing",
		"RANK=-1 WORLD_SIZE=2":   `RANK is "-1"`,
		"RANK=2 WORLD_SIZE=2":    "RANK is 2, which is not below WORLD_SIZE",
	} {
		if _, err := from(environment); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", environment, err, want)
		}
	}
}
