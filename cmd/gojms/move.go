package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms/internal/broker"
	"github.com/gojms/gojms/jms"
)

func newMoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "move QUEUE DEST",
		Short: "Move the messages on a queue to another destination",
		Long: `Move the messages that are on a queue now, in order and with their ids, headers and properties.

Each leaves the queue only after the broker has confirmed its copy. If the command is killed, some
may be in both places, and none is lost.`,
		Example: `  gojms move orders orders.parked
  gojms move orders.parked orders --count 100 --yes`,
		Args: arguments(2, 2),
	}
	o := newOperation(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		to, toErr := parseDestination(args[1])
		if o.dest, err = parseQueue(args[0]); err != nil || toErr != nil {
			return cmp.Or(err, toErr)
		}
		if err := checkApart(o.dest, to); err != nil {
			return err
		}
		return o.run(cmd, func(which string) string { return fmt.Sprintf("Move %s to %s?", which, to) }, "moved",
			func(m *jms.Message) (fate, error) { return forward(m, to) })
	}
	return cmd
}

// checkApart refuses a source and a target, on one broker, that have a destination in common.
func checkApart(from, to jms.Destination) error {
	for _, d := range to.Members() {
		if slices.Contains(from.Members(), d) || from.IsWildcard() && broker.Covers(from, d) {
			return usageError("%s is both the source and the target", d)
		}
	}
	return nil
}
