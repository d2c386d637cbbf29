package medley

// SearchOptions are the choices of the task "search".
type SearchOptions struct{}

var searchTask task
