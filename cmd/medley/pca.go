package main

import (
	"github.com/spf13/cobra"

	"github.com/medley/medley"
)

func (a *app) trainPCACommand() *cobra.Command {
	var o medley.TrainOptions
	command := a.taskCommand("pca", "Find the principal components of a table of any length", &o)
	command.Example = "  medley train pca table.npy --components 0.95 --out pca\n" +
		"  medley predict pca table.npy --out reduced.npy"
	flags := command.Flags()
	flags.Float64Var(&o.PCA.Components, "components", 0, "`number` to keep or, below 1, the share of the variance to keep (default: all)")
	flags.BoolVar(&o.PCA.Scale, "scale", false, "divide each column by its standard deviation first")
	flags.BoolVar(&o.PCA.Whiten, "whiten", false, "give each component a variance of one")
	flags.StringVar(&o.PCA.Plot, "plot", "", "draw the scree curve in this `file` (.png, .svg or .pdf)")
	addTableFlags(command, &o.Reading)
	return command
}
