package medley

// EmbeddingOptions are the choices of the task "graph".
type EmbeddingOptions struct{}

var embeddingTask task
