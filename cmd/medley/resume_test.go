package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestTrainingSurvivesAnInterruptAndAKill(t *testing.T) {
	dir := t.TempDir()
	train := func(out string, flags ...string) *exec.Cmd {
		return exec.Command("medley", append([]string{"train", "ner", taggerData + "train.tsv", "--base", taggerData + "ernie3", "--epochs", "25",
			"--device", "cpu", "--resume", "--out", filepath.Join(dir, out)}, flags...)...)
	}
	checkpoint := filepath.Join(dir, "broken.partial", "checkpoint.safetensors")
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGKILL} {
		before, _ := os.ReadFile(checkpoint)
		command := train("broken", "--checkpoint-every", "1ns")
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(time.Millisecond) {
			if now, _ := os.ReadFile(checkpoint); !bytes.Equal(now, before) {
				break
			}
		}
		if err := command.Process.Signal(signal); err != nil || command.Wait() == nil {
			t.Fatalf("%v did not stop the run: %v", signal, err)
		}
	}
	for _, out := range []string{"broken", "unbroken"} {
		if log, err := train(out).CombinedOutput(); err != nil || bytes.Contains(log, []byte("resuming")) != (out == "broken") {
			t.Fatalf("%v\n%s", err, log)
		}
	}
	for _, name := range []string{"model.safetensors", "medley.json", "curves.jsonl", "training.html"} {
		got, _ := os.ReadFile(filepath.Join(dir, "broken", name))
		if want, err := os.ReadFile(filepath.Join(dir, "unbroken", name)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s differs: %v", name, err)
		}
	}
}
