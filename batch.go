package medley

// BatchOptions say how a long prediction is shared out and resumed.
type BatchOptions struct{}
