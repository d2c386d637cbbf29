package main

import (
	"github.com/spf13/cobra"

	"github.com/medley/medley"
)

func (a *app) augmentCommand() *cobra.Command {
	var o medley.AugmentOptions
	command := &cobra.Command{
		Use:     "augment DATA... --base NAME --out FILE",
		Short:   "Add copies of annotated documents, with other words outside the entities",
		Example: "  medley augment train.jsonl --base google-bert/bert-base-cased --out more.jsonl",
		Args:    needs("DATA"),
		RunE: func(command *cobra.Command, args []string) error {
			o.Options, o.Data = a.options, args
			return medley.Augment(command.Context(), o)
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.Base, "base", "", "encoder with a masked-word head: a `folder`, or a name on the Hugging Face Hub")
	flags.StringVarP(&o.Out, "out", "o", "", "JSON Lines `file` for the documents and their copies")
	flags.IntVar(&o.Copies, "copies", 1, "copies to try for each document")
	flags.Float64Var(&o.Rate, "rate", 0.5, "share of the replaceable words that are masked in a copy")
	flags.Uint64Var(&o.Seed, "seed", 0, "seed of every random choice")
	addFormatFlag(command, &o.Format)
	a.addCasingFlag(command)
	return command
}
