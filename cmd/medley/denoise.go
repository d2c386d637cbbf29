package main

import "github.com/spf13/cobra"

func (a *app) denoiseCommand() *cobra.Command { return &cobra.Command{Use: "denoise"} }
