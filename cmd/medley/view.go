package main

import (
	"github.com/spf13/cobra"

	"github.com/medley/medley"
)

func (a *app) viewCommand() *cobra.Command {
	var options medley.ViewOptions
	command := &cobra.Command{
		Use:   "view FILE... --out PAGE.html",
		Short: "Write an offline HTML page of entities, assertions and relations",
		Example: "  medley view predicted.jsonl --out review.html\n" +
			"  medley view predicted.jsonl --gold test.jsonl --out review.html",
		Args: needs("FILE"),
		RunE: func(command *cobra.Command, args []string) error {
			options.Inputs, options.Report = args, a.options.Report
			return medley.View(command.Context(), options)
		},
	}
	command.Flags().StringVarP(&options.Out, "out", "o", "", "the HTML `file` to write")
	command.Flags().StringArrayVar(&options.Gold, "gold", nil, "`file`, folder or glob with the right annotations, to compare with; may be repeated")
	_ = command.MarkFlagRequired("out") // the flag exists
	addFormatFlag(command, &options.Format)
	addNoteFlags(command, &options.Reading)
	return command
}
