package main

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medley/medley"
)

func (a *app) trainPCACommand() *cobra.Command {
	var o medley.TrainOptions
	command := a.taskCommand("pca", "Find the principal components of a table of any length", &o)
	command.Example = "  medley train pca table.npy --components 0.95 --out pca\n" +
		"  medley predict pca table.npy --out reduced.npy"
	flags := command.Flags()
	flags.Var((*components)(&o.PCA.Components), "components", "`number` to keep, or a share of the variance such as 0.95 or 1.0 (default: all)")
	flags.BoolVar(&o.PCA.Scale, "scale", false, "divide each column by its standard deviation first")
	flags.BoolVar(&o.PCA.Whiten, "whiten", false, "give each component a variance of one")
	flags.StringVar(&o.PCA.Plot, "plot", "", "draw the scree curve in this `file` (.png, .svg or .pdf)")
	addTableFlags(command, &o.Reading)
	return command
}

// components is a flag that tells the count 1 from the share 1.0, which keeps all.
type components float64

func (c *components) Set(text string) error {
	value, err := strconv.ParseFloat(text, 64)
	if value == 1 && strings.Contains(text, ".") {
		value = 0
	}
	*c = components(value)
	return err
}

func (c *components) String() string { return strconv.FormatFloat(float64(*c), 'g', -1, 64) }

func (*components) Type() string { return "number" }
