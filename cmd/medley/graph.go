package main

import (
	"github.com/spf13/cobra"
)

func (a *app) graphCommand() *cobra.Command {
	graph := &cobra.Command{Use: "graph"}
	graph.AddCommand(a.resolveCommand())
	return graph
}
