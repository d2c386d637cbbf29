package output

import "path/filepath"

// WorkPath returns the path of a name in the work space of the folder at path, which another
// process may hold.
func WorkPath(path, name string) string { return filepath.Join(resolve(path)+partialSuffix, name) }
