package main

import "github.com/spf13/cobra"

func (a *app) trainPCACommand() *cobra.Command { return &cobra.Command{Use: "pca"} }
