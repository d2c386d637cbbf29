package main

import (
	"github.com/spf13/cobra"

	"github.com/medley/medley"
)

func (a *app) trainRelationCommand() *cobra.Command {
	var o medley.TrainOptions
	return a.taskCommand("relation", "", &o)
}

func addPairFlags(*cobra.Command, *medley.PairOptions) {}
