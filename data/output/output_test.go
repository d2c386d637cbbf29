package output

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func writing(text string, err error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, _ = io.WriteString(w, text)
		return err
	}
}

func assertFiles(t *testing.T, pattern string, want ...string) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	for i, path := range paths {
		contents, _ := os.ReadFile(path)
		paths[i] += "=" + string(contents)
	}
	if !slices.Equal(paths, want) {
		t.Errorf("got %q, want %q", paths, want)
	}
}

func TestAFileAppearsWholeOrNotAtAllAndKeepsItsMode(t *testing.T) {
	t.Chdir(t.TempDir())
	failure := errors.New("no space")
	if err := errors.Join(os.WriteFile("out", []byte("old"), 0o600), WriteFile("out", writing("half", failure))); !errors.Is(err, failure) {
		t.Fatal(err)
	}
	assertFiles(t, "*", "out=old")
	err := WriteFile("out", func(w io.Writer) error {
		if err := WriteFile("out", writing("rival", nil)); err == nil || !strings.Contains(err.Error(), "another run") {
			t.Errorf("a second writer got %v", err)
		}
		return writing("new", nil)(w)
	})
	if info, _ := os.Stat("out"); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, and mode %v", err, info.Mode())
	}
	assertFiles(t, "*", "out=new")
}

func TestAFolderReplacesOnlyAnEarlierOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	commit := func(text string, outcome error) error {
		folder, err := NewFolder("model/", []string{"mark", "weights"})
		if err != nil {
			return err
		}
		defer folder.Close()
		return folder.Commit(func(dir string) error { return WriteFile(filepath.Join(dir, "mark"), writing(text, outcome)) })
	}
	if err := errors.Join(commit("first", nil), os.Chmod("model", 0o700), commit("second", nil)); err != nil || commit("third", io.ErrShortWrite) == nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat("model"); info.Mode().Perm() != 0o700 {
		t.Errorf("the mode became %v", info.Mode())
	}
	if err := errors.Join(os.CopyFS("model.partial", os.DirFS("model")), commit("second", nil), os.Remove("model.partial/mark"), os.Remove("model.partial")); err != nil {
		t.Errorf("a file that is not ours did not survive in the work space: %v", err)
	}
	if err := errors.Join(os.WriteFile("model/notes", []byte("mine"), 0o600), commit("fourth", nil)); err == nil || !strings.Contains(err.Error(), "holds notes") {
		t.Errorf("got %v", err)
	}
	assertFiles(t, "model*", "model=")
	assertFiles(t, "model/*", "model/mark=second", "model/notes=mine")
}
