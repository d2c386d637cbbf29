package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/medley/medley"
)

func (a *app) trainCommand() *cobra.Command {
	train := &cobra.Command{
		Use:                "train TASK DATA... --out MODEL",
		Short:              "Train a model: " + strings.Join(medley.Tasks(), ", "),
		Args:               needs("TASK"),
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(_ *cobra.Command, args []string) error {
			return medley.UsageError{Err: fmt.Errorf("unknown task %q: use one of %v", args[0], medley.Tasks())}
		},
	}
	train.AddCommand(a.trainTaggerCommand(), a.trainSensorCommand(), a.trainPCACommand())
	return train
}

// taskCommand returns the command that trains a task, with the flags that all tasks have.
func (a *app) taskCommand(task, short string, o *medley.TrainOptions) *cobra.Command {
	command := &cobra.Command{
		Use:   task + " DATA... --out MODEL",
		Short: short,
		Args:  needs("DATA"),
		RunE: func(command *cobra.Command, args []string) error {
			o.Options, o.Task, o.Data = a.options, task, args
			if err := medley.Train(command.Context(), *o); err != nil {
				return err
			}
			a.options.Report.Notef("saved the model in %s", o.Out)
			return nil
		},
	}
	flags := command.Flags()
	flags.StringVarP(&o.Out, "out", "o", "", "`folder` for the model (required)")
	flags.Uint64Var(&o.Seed, "seed", 0, "seed of every random choice")
	addFormatFlag(command, &o.Format)
	_ = command.MarkFlagRequired("out") // fails only for a flag that does not exist
	return command
}

func (a *app) trainTaggerCommand() *cobra.Command {
	var o medley.TrainOptions
	command := a.taskCommand("ner", "Fine-tune an encoder to find entities, on CoNLL or JSON Lines", &o)
	command.Example = "  medley train ner train.tsv --dev devel.tsv --base google-bert/bert-base-cased --out model"
	flags := command.Flags()
	flags.StringVar(&o.Tagger.Base, "base", "", "encoder to fine-tune: a `folder`, or a name on the Hugging Face Hub")
	flags.StringVar(&o.Tagger.Arch, "arch", "finetune", "architecture")
	flags.StringArrayVar(&o.Dev, "dev", nil, "`data` that chooses the best epoch (default: a tenth of the documents)")
	flags.IntVar(&o.Tagger.Epochs, "epochs", 0, "passes over the data (default: 5, and more for little data)")
	flags.IntVar(&o.Tagger.BatchSize, "batch-size", 0, "most windows in a batch, with 128 tokens for each (default 32)")
	flags.Float64Var(&o.Tagger.LearningRate, "learning-rate", 0, "peak learning rate (default: 5e-5, and more for a narrow encoder)")
	flags.IntVar(&o.Tagger.Window, "window", 0, "most `tokens` that the encoder reads at once (default: its limit)")
	flags.BoolVar(&o.Resume, "resume", false, "go on from MODEL.partial, if it is there")
	flags.DurationVar(&o.CheckpointEvery, "checkpoint-every", 2*time.Minute, "time between checkpoints")
	a.addCasingFlag(command)
	return command
}
