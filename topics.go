package medley

// TopicOptions are the choices of the task "topics".
type TopicOptions struct{}

var topicsTask task
