package medley

// GANOptions are the choices of the task "gan".
type GANOptions struct{}

var ganTask task
