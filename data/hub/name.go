package hub

import (
	"regexp"
	"strings"
)

const namePart = `\w([\w.-]{0,94}\w)?`

var (
	idPattern       = regexp.MustCompile(`^(` + namePart + `/)?` + namePart + `$`)
	revisionPattern = regexp.MustCompile(`^\w[\w.+-]*(/\w[\w.+-]*)*$`)
	commitPattern   = regexp.MustCompile(`^[0-9a-f]{40}$`)
	etagPattern     = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

type modelName struct{ id, revision string }

// parseName accepts only what the hub allows, which also makes both parts safe in a path.
func parseName(name string) (modelName, bool) {
	id, revision, pinned := strings.Cut(name, "@")
	if !pinned {
		revision = "main"
	}
	ok := idPattern.MatchString(id) && revisionPattern.MatchString(revision) &&
		!strings.Contains(id, "--") && !strings.Contains(name, "..")
	return modelName{id, revision}, ok
}
