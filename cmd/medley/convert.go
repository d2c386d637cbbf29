package main

import "github.com/spf13/cobra"

func (a *app) convertCommand() *cobra.Command { return &cobra.Command{Use: "convert"} }
