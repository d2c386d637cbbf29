package main

import "github.com/spf13/cobra"

func (a *app) trainSensorCommand() *cobra.Command { return &cobra.Command{Use: "sensor"} }
