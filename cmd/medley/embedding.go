package main

import (
	"github.com/spf13/cobra"

	"github.com/medley/medley"
)

func (a *app) trainEmbeddingCommand() *cobra.Command {
	var o medley.TrainOptions
	return a.taskCommand("graph", "", &o)
}
