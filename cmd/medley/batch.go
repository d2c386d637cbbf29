package main

import (
	"github.com/spf13/cobra"

	"github.com/medley/medley"
)

func addBatchFlags(command *cobra.Command, options *medley.BatchOptions) {
	command.Flags().BoolVar(&options.Resume, "resume", false, "go on from where an earlier run with this output stopped")
	command.Flags().StringVar(&options.Shard, "shard", "auto", "`i/n`: run part i of n, from 0; auto asks Slurm, mpirun, torchrun or Kubernetes")
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		// Shards that are started by hand on one host take its cards in turn.
		device := command.Flag("device").Value
		return device.Set(medley.DeviceOfRank(device.String(), options.Index()))
	}
}
