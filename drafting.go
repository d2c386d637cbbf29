package medley

// DraftingOptions are the choices of the task "report".
type DraftingOptions struct{}

var draftingTask task
