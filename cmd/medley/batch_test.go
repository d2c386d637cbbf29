package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// taggingJob is an input with some bad records, and what an unbroken run makes of it.
type taggingJob struct {
	*testing.T
	dir, model       string
	results, rejects string
	took             time.Duration
}

func newTaggingJob(t *testing.T, records int) *taggingJob {
	j := &taggingJob{T: t, dir: t.TempDir()}
	j.model, _ = filepath.Abs("../../models/ner/testdata/trained")
	var notes bytes.Buffer
	for i := range records {
		if fmt.Fprintf(&notes, `{"id":%d,"text":"%saspirin for asthma"}`, i, strings.Repeat("no rash . ", i%5)); i%500 == 499 {
			notes.WriteString("Zorblat")
		}
		notes.WriteByte('\n')
	}
	if err := os.WriteFile(filepath.Join(j.dir, "notes.jsonl"), notes.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
	began := time.Now()
	log, _ := j.command(nil, "--out", "whole.jsonl").CombinedOutput()
	j.took, j.results, j.rejects = time.Since(began), j.read("whole.jsonl"), j.read("whole.jsonl.rejects")
	if strings.Count(j.results, "\n") != records-records/500 || strings.Count(j.rejects, "\n") != records/500 || strings.Contains(string(log)+j.rejects, "Zorblat") {
		t.Fatalf("the unbroken run went wrong: %s", log)
	}
	return j
}

func (j *taggingJob) command(launcher []string, flags ...string) *exec.Cmd {
	words := append(append(launcher, "medley", "predict", j.model, "notes.jsonl", "--device", "cpu", "--threads", "1"), flags...)
	command := exec.Command(words[0], words[1:]...)
	command.Dir = j.dir
	return command
}

// read returns the files that match a pattern, end to end.
func (j *taggingJob) read(pattern string) (all string) {
	paths, _ := filepath.Glob(filepath.Join(j.dir, pattern))
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		all += string(content)
	}
	return all
}

func (j *taggingJob) check(pattern string, log []byte) {
	j.Helper()
	if j.read(pattern) != j.results || j.read(pattern+".rejects") != j.rejects {
		j.Fatalf("%s differs from an unbroken run:\n%s", pattern, log)
	}
}

func TestPredictionSurvivesAHundredKills(t *testing.T) {
	j := newTaggingJob(t, 3000)
	kills, resumes := 0, 0
	for round := 0; kills < 100; round++ {
		out := fmt.Sprint("killed", round, ".jsonl")
		for patience := j.took / 2; ; patience += j.took / 20 {
			var log bytes.Buffer
			command := j.command(nil, "--out", out, "--resume")
			command.Stderr = &log
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			timer := time.AfterFunc(rand.N(patience), func() { _ = command.Process.Kill() })
			_ = command.Wait() // the status is read below
			timer.Stop()
			resumes += strings.Count(log.String(), "resuming after")
			if command.ProcessState.Exited() || j.read(out) != "" {
				j.check(out, log.Bytes())
			}
			if command.ProcessState.Exited() {
				break
			}
			kills++
		}
	}
	if t.Logf("%d kills, %d resumes", kills, resumes); resumes == 0 {
		t.Error("every run started from the beginning")
	}
}

func TestPredictionSurvivesAFullDisk(t *testing.T) {
	j := newTaggingJob(t, 3000)
	small := []string{"sh", "-c", `ulimit -f 600 && exec "$@"`, "sh"}
	if log, _ := j.command(small, "--out", "out.jsonl").CombinedOutput(); !bytes.Contains(log, []byte("too large; the work so far is in out.jsonl.partial")) || j.read("out.jsonl") != "" {
		t.Fatalf("the run did not stop cleanly: %s", log)
	}
	log, _ := j.command(nil, "--out", "out.jsonl", "--resume").CombinedOutput()
	if j.check("out.jsonl", log); !bytes.Contains(log, []byte("resuming after")) {
		t.Errorf("it started again: %s", log)
	}
}

// mpirun kills the job when a rank exits with a failure, as one with a bad record does.
func TestABadRecordStopsNoOtherRank(t *testing.T) {
	j := newTaggingJob(t, 1500)
	rank := func(index int) *exec.Cmd {
		command := j.command(nil, "--out", "tagged/")
		command.Env = append(os.Environ(), fmt.Sprint("OMPI_COMM_WORLD_RANK=", index), "OMPI_COMM_WORLD_SIZE=2")
		return command
	}
	first, ended := rank(0), make(chan error)
	go func() { ended <- first.Run() }()
	for began := time.Now(); j.read("tagged/*.jsonl") == "" && time.Since(began) < time.Minute; {
		time.Sleep(10 * time.Millisecond)
	}
	select {
	case err := <-ended:
		t.Fatal("the first rank did not wait:", err)
	case <-time.After(200 * time.Millisecond):
	}
	log, _ := rank(1).CombinedOutput()
	if j.check("tagged/*.jsonl", log); <-ended == nil {
		t.Error("the first rank hid its bad record")
	}
}

// Run it as: scripts/slurm go test -run Slurm ./cmd/medley
func TestShardedPredictionUnderSlurm(t *testing.T) {
	if os.Getenv("MEDLEY_SLURM") == "" {
		t.Skip("it needs scripts/slurm")
	}
	j := newTaggingJob(t, 3000)
	log, _ := j.command([]string{"srun", "-N2", "-n4"}, "--out", "tagged/").CombinedOutput()
	j.check("tagged/part-*-of-00004.jsonl", log)
	for rank := range 4 {
		if j.read(fmt.Sprintf("tagged/part-%05d-*.jsonl", rank)) == "" {
			t.Errorf("rank %d did nothing", rank)
		}
	}

	// A batch script's own process is no rank, whatever the allocation.
	words := j.command(nil, "--out", "script.jsonl").Args
	script := exec.Command("sbatch", "--wait", "-N2", "-n2", "--wrap", "'"+strings.Join(words, "' '")+"'")
	script.Dir = j.dir
	log, _ = script.CombinedOutput()
	j.check("script.jsonl", log)

	// The script in the docs, less the GPUs that this cluster lacks.
	example, err := filepath.Abs("../../deploy/predict.sbatch")
	if err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(example)
	script = exec.Command("sbatch", "--wait", "--ntasks-per-node=2", "--cpus-per-task=1", "/dev/stdin", j.model, "notes.jsonl", "example")
	script.Dir, script.Stdin = j.dir, bytes.NewReader(bytes.ReplaceAll(text, []byte("#SBATCH --gpus"), []byte("# --gpus")))
	log, _ = script.CombinedOutput()
	j.check("example/*.jsonl", log)
}
