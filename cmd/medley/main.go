// Command medley trains and runs models for medical data on GPUs and CPUs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/medley/medley"
)

const (
	exitFailure = 1
	exitMisuse  = 2
)

func main() { os.Exit(run(os.Args[1:])) }

// app is what all commands share.
type app struct {
	options   medley.Options
	memoryMiB int
	quiet     bool
	console   *console
	started   bool // the arguments were accepted
}

func run(args []string) int {
	a := &app{}
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(interruptible())
	a.console.close()
	if err == nil {
		return 0
	}
	message := strings.Join(strings.Fields(err.Error()), " ")
	if _, misuse := errors.AsType[medley.UsageError](err); misuse || !a.started {
		fmt.Fprintf(os.Stderr, "medley: %s (see '%s --help')\n", message, command.CommandPath())
		return exitMisuse
	}
	fmt.Fprintln(os.Stderr, "medley:", message)
	return exitFailure
}

// interruptible returns a context that the first signal ends. The second ends the process.
func interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		signal.Stop(signals)
		cancel(errors.New("interrupted"))
	}()
	return ctx
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "medley",
		Short:             "Train and run models for medical data on GPUs and CPUs",
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.start,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.options.Engine.Device, "device", "auto", "auto, cpu, cuda, cuda:N or cuda:all")
	flags.StringVar(&a.options.Engine.Precision, "precision", "auto", "auto, fp32 or bf16; for an encoder in inference, also int8 (CPU) or fp8 (GPU)")
	flags.IntVar(&a.options.Engine.Threads, "threads", 0, "processor threads (default: one for each core)")
	flags.IntVar(&a.memoryMiB, "memory-limit", 0, "`MiB` of device memory that tensors may take (default: no limit)")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print no progress and no notes")
	root.AddCommand(a.demoCommand(), a.trainCommand(), a.predictCommand(), a.evalCommand(), a.convertCommand(), a.viewCommand(), a.augmentCommand(),
		a.denoiseCommand(), a.reduceCommand(), a.rulesCommand(), a.graphCommand(), a.serveCommand(), a.benchCommand(), a.doctorCommand())
	return root
}

func (a *app) start(command *cobra.Command, _ []string) error {
	a.options.Engine.MemoryLimit = a.memoryMiB << 20
	if err := errors.Join(command.ValidateRequiredFlags(), a.options.Validate()); err != nil {
		return err
	}
	if threads := a.options.Engine.Threads; threads > 0 {
		runtime.GOMAXPROCS(threads)
	}
	if !a.quiet {
		a.console = newConsole()
		a.options.Report = a.console.reporter()
	}
	a.started = true
	return nil
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}

// needs checks for at least as many arguments as are named, and names the first that is missing.
func needs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("%s is missing", names[len(args)])
		}
		return nil
	}
}
