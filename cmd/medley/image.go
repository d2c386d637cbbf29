package main

import (
	"github.com/spf13/cobra"

	"github.com/medley/medley"
)

func (a *app) trainImageCommand() *cobra.Command {
	var o medley.TrainOptions
	return a.taskCommand("image", "", &o)
}

func addRegionFlags(*cobra.Command, *medley.RegionOptions) {}
