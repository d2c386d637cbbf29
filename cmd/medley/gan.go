package main

import (
	"github.com/spf13/cobra"

	"github.com/medley/medley"
)

func (a *app) trainGANCommand() *cobra.Command {
	var o medley.TrainOptions
	return a.taskCommand("gan", "", &o)
}
