package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms/jms"
)

func newDLQCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dlq",
		Short: "List dead letters, or send them back",
		Example: `  gojms dlq list
  gojms dlq retry --source orders`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usageError("dlq needs list or retry") },
	}
	cmd.AddCommand(newDLQListCommand(), newDLQRetryCommand())
	return cmd
}

func deadLetterQueue(args []string) (jms.Destination, error) {
	if len(args) == 0 {
		return jms.DefaultDeadLetterQueue(), nil
	}
	return parseQueue(args[0])
}

func newDLQListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [QUEUE]",
		Short: "Show where each dead letter came from, and why",
		Long:  "Show the id, source, attempts and cause of each message on a dead-letter queue, by default ActiveMQ.DLQ.",
		Example: `  gojms dlq list
  gojms dlq list DLQ.orders --json`,
		Args:              arguments(0, 1),
		ValidArgsFunction: completeDestination,
	}
	broker, b := newEndpoint(cmd), newBrowser(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if b.dest, err = deadLetterQueue(args); err != nil {
			return err
		}
		return broker.use(cmd, func(ctx context.Context, conn *jms.Connection) error {
			if b.json {
				return b.print(ctx, cmd, conn)
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			heading := "ID\tSOURCE\tATTEMPTS\tCAUSE\n"
			err := b.each(ctx, conn, func(m *jms.Message) error {
				letter, _ := m.DeadLetter()
				attempts := "-"
				if letter.Attempts > 0 {
					attempts = strconv.Itoa(letter.Attempts)
				}
				_, err := fmt.Fprintf(table, "%s%s\t%s\t%s\t%s\n", heading, orDash(m.ID()), orDash(m.OriginalDestination().String()), attempts, orDash(causeOf(m)))
				heading = ""
				return err
			})
			return cmp.Or(table.Flush(), err)
		})
	}
	return cmd
}

func orDash(text string) string { return cmp.Or(cell(text), "-") }

// causeOf also knows the record that RabbitMQ adds when a queue's own dead-letter exchange takes a message.
func causeOf(m *jms.Message) string {
	letter, _ := m.DeadLetter()
	value, _ := m.Property("x-first-death-reason")
	reason, _ := value.(string)
	return cmp.Or(letter.Cause, reason)
}
