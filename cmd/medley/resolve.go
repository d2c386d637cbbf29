package main

import (
	"github.com/spf13/cobra"
)

func (a *app) resolveCommand() *cobra.Command { return &cobra.Command{Use: "resolve"} }
