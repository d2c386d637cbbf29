package medley

// PCAOptions are the choices of the task "pca".
type PCAOptions struct{}

var pcaTask task
