package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms/jms"
)

// The exit codes. Scripts depend on them.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitUnreachable = 3
	exitIncomplete  = 4
	exitInterrupted = 130
	exitBrokenPipe  = 141
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "gojms",
		Short: "Send, inspect and move messages on ActiveMQ and RabbitMQ, or run a broker",
		Long: `Send, inspect and move messages on ActiveMQ and RabbitMQ, or run a broker.

The broker is --url or GOJMS_URL. The login is in the URL, or in GOJMS_USER and GOJMS_PASSWORD.
A destination is queue://name, topic://name, exchange://name/key, or a bare queue name.

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 no broker or login, 4 done in part, 130 interrupted.`,
		Example: `  export GOJMS_URL=tcp://localhost:61616
  gojms send orders '{"id":1}'
  gojms browse orders --json
  gojms receive orders --count 1`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = info.Main.Version
	}
	root.AddCommand(
		newSendCommand(), newReceiveCommand(), newBrowseCommand(), newStatCommand(),
		newPurgeCommand(), newMoveCommand(), newDLQCommand(), newBridgeCommand(), newBrokerCommand())
	return root
}

// execute runs the command line, reports any error and returns the exit code.
func execute(ctx context.Context, root *cobra.Command) int {
	// What fails before a command's own code starts is cobra's complaint about the arguments.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), refuseEmpty(cmd.Flags()))
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	code, text := exitFailed, err.Error()
	switch coded, ok := errors.AsType[codedError](err); {
	case errors.Is(err, errReaderGone):
		return exitBrokenPipe // in silence, as SIGPIPE would
	case !started:
		code = exitUsage
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		code, text = exitInterrupted, "interrupted"
	case ok:
		code = coded.code
	case errors.Is(err, jms.ErrDisconnected):
		code = exitUnreachable
	}
	root.PrintErrf("gojms: %s\n", visible(withoutPasswords(strings.TrimSpace(text))))
	if code == exitUsage {
		root.PrintErrf("See '%s --help'.\n", cmd.CommandPath())
	}
	return code
}

// codedError is an error with an exit code of its own.
type codedError struct {
	code int
	error
}

func (e codedError) Unwrap() error { return e.error }

func usageError(format string, args ...any) error {
	return codedError{exitUsage, fmt.Errorf(format, args...)}
}

// Within quotes a password may hold any character. Elsewhere a space ends the URL.
var passwordInURL = regexp.MustCompile(`(?i)("[^\s"]*://[^\s:/"]*:)(?:\\.|[^"\\])*(@)|(://[^\s:/]*:)\S*(@)|(password=)[^\s&"]*`)

// withoutPasswords covers a URL that was typed in the wrong place, and is quoted as a bad argument.
func withoutPasswords(text string) string {
	return passwordInURL.ReplaceAllString(text, "$1$3$5***$2$4")
}
