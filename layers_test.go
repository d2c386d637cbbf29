package medley

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const modulePath = "github.com/medley/medley"

// layers lists the top-level folders; "" is the root package. Imports point down the list.
var layers = []string{"scripts", "cmd", "internal/demo", "internal/bench", "", "internal/plot", "internal/view", "models", "train", "infer", "nn", "data", "engine", "kernels", "progress", "internal"}

func layerOf(path string) int {
	path = strings.TrimPrefix(strings.TrimPrefix(path, modulePath), "/")
	return slices.IndexFunc(layers, func(layer string) bool { return path == layer || strings.HasPrefix(path, layer+"/") })
}

func TestImportsPointDown(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		from := layerOf(paths[0])
		if from < 0 {
			t.Fatalf("%s belongs to no layer", paths[0])
		}
		for _, imported := range paths[1:] {
			if !strings.HasPrefix(imported, modulePath) {
				continue
			}
			to := layerOf(imported)
			switch backEnd := strings.Contains(imported, "/kernels/c"); {
			case to < from:
				t.Errorf("%s imports %s, which is above it", paths[0], imported)
			case layers[from] == "data" && (layers[to] == "engine" || layers[to] == "kernels"):
				t.Errorf("%s imports %s, but data knows no device", paths[0], imported)
			case backEnd && from < slices.Index(layers, "engine"):
				t.Errorf("%s imports %s, but only the engine knows the back ends", paths[0], imported)
			}
		}
	}
}
