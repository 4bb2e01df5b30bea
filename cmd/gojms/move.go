package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms/internal/broker"
	"github.com/gojms/gojms/jms"
)

// operation is a transfer of a queue's messages within one broker, which asks before it starts.
type operation struct {
	broker *endpoint
	*source
}

func newOperation(cmd *cobra.Command) operation {
	cmd.Flags().BoolP("yes", "y", false, "go ahead without asking")
	cmd.ValidArgsFunction = completeDestination
	return operation{newEndpoint(cmd), newSource(cmd)}
}

// run gives question a description of the messages. The verb reports what was done.
func (o operation) run(cmd *cobra.Command, question func(which string) string, verb string, route func(*jms.Message) (fate, error)) error {
	return o.broker.use(cmd, func(ctx context.Context, conn *jms.Connection) error {
		which := "all messages"
		if o.count > 0 {
			which = "up to " + messages(int64(o.count))
		}
		if o.selector != "" {
			which += " with " + o.selector
		}
		if err := confirm(cmd, question(fmt.Sprintf("%s on %s at %s", which, o.dest, conn.Status().Address))); err != nil {
			return err
		}
		t := transfer{from: conn, to: conn, source: o.source, route: route}
		return t.report(ctx, cmd, verb)
	})
}

func newPurgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "purge QUEUE",
		Short: "Delete the messages on a queue",
		Long:  "Delete the messages that are on a queue now, apart from those that its consumers hold.",
		Example: `  gojms purge orders
  gojms purge orders --selector "region = 'test'" --yes`,
		Args: arguments(1, 1),
	}
	o := newOperation(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if o.dest, err = parseQueue(args[0]); err != nil {
			return err
		}
		return o.run(cmd, func(which string) string { return "Delete " + which + "?" }, "purged",
			func(*jms.Message) (fate, error) { return fate{}, nil })
	}
	return cmd
}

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
