package medley

import (
	"context"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/models/ner"
)

// task is one row of the task table.
type task struct {
	// files lists what the task's saved models hold, the manifest first.
	files []string
	train func(ctx context.Context, job *trainingJob) error
	open  func(device *engine.Device, dir string, options Options) (taskModel, error)
}

var tasks = map[string]task{
	ner.Task:   taggerTask,
	"pca":      pcaTask,
	"sensor":   sensorTask,
	"gan":      ganTask,
	"relation": relationTask,
	"graph":    embeddingTask,
	"search":   searchTask,
	"topics":   topicsTask,
	"image":    imageTask,
	"report":   draftingTask,
}
