package main

import (
	"github.com/spf13/cobra"

	"github.com/medley/medley"
)

func addBatchFlags(*cobra.Command, *medley.BatchOptions) {}
