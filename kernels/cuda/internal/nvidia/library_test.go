package nvidia

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAMissingOrBrokenLibraryIsNamedInOneLine(t *testing.T) {
	wheel := filepath.Join(t.TempDir(), "lib/python3.12/site-packages/nvidia/cu13/lib")
	t.Setenv("VIRTUAL_ENV", strings.TrimSuffix(wheel, "/lib/python3.12/site-packages/nvidia/cu13/lib"))
	broken := filepath.Join(wheel, "libbroken.so.13")
	if err := os.MkdirAll(wheel, 0o700); err != nil || os.WriteFile(broken, []byte("text"), 0o600) != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{"libabsent.so.13": "`pip install nvidia-some`", "libbroken.so.13": "cannot load " + broken} {
		_, err := search([]string{file}, "nvidia-some")
		if message := fmt.Sprint(err); !strings.Contains(message, file) || !strings.Contains(message, want) || strings.Contains(message, "\n") {
			t.Errorf("got %q, want %q", message, want)
		}
	}
}
