package cuda

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// CacheFolder returns where compiled kernels and tuning results are kept between runs.
func CacheFolder() (string, error) {
	if folder := os.Getenv("MEDLEY_CACHE"); folder != "" {
		return folder, nil
	}
	folder, err := os.UserCacheDir()
	return filepath.Join(folder, "medley"), err
}

// cached returns what produce gave for this key before, or calls it. An entry starts with its own
// checksum, since the driver does not survive damaged code. A cache that cannot be written costs
// only time.
func cached(key string, produce func() ([]byte, error)) ([]byte, error) {
	folder, err := CacheFolder()
	if err != nil {
		return produce()
	}
	path := filepath.Join(folder, fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
	if entry, _ := os.ReadFile(path); len(entry) > sha256.Size {
		if sum := sha256.Sum256(entry[sha256.Size:]); bytes.HasPrefix(entry, sum[:]) {
			return entry[sha256.Size:], nil
		}
	}
	value, err := produce()
	if err == nil && os.MkdirAll(folder, 0o700) == nil {
		sum := sha256.Sum256(value)
		_ = renameio.WriteFile(path, append(sum[:], value...), 0o600)
	}
	return value, err
}
