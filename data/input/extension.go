package input

import (
	"path/filepath"
	"strings"
)

// Extension returns a path's extension in lower case, less any .gz.
func Extension(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
}
