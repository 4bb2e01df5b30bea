package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms/jms"
)

func newBrowseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "browse QUEUE",
		Short: "Show a queue's messages without consuming them",
		Long:  "Write a line for each message on a queue: its body, or with --json all of it. The messages stay.",
		Example: `  gojms browse orders --count 10
  gojms browse orders --json --selector 'amount > 100' | jq .properties`,
		Args:              arguments(1, 1),
		ValidArgsFunction: completeDestination,
	}
	broker, b := newEndpoint(cmd), newBrowser(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if b.dest, err = parseQueue(args[0]); err != nil {
			return err
		}
		return broker.use(cmd, func(ctx context.Context, conn *jms.Connection) error { return b.print(ctx, cmd, conn) })
	}
	return cmd
}

// browser looks at a queue's messages.
type browser struct {
	*source
	json, requeue bool
}

func newBrowser(cmd *cobra.Command) *browser {
	b := &browser{source: newSource(cmd)}
	cmd.Flags().BoolVar(&b.json, "json", false, "write whole messages, as send --json reads them")
	cmd.Flags().BoolVar(&b.requeue, "requeue", false, "for RabbitMQ, which cannot browse: take the messages and give them back")
	return b
}

func (b *browser) print(ctx context.Context, cmd *cobra.Command, conn *jms.Connection) error {
	out := newPrinter(cmd, b.json)
	return cmp.Or(b.each(ctx, conn, out.print), out.commit())
}

func (b *browser) each(ctx context.Context, conn *jms.Connection, show func(*jms.Message) error) error {
	caps, err := conn.Capabilities(ctx)
	switch {
	case err != nil:
		return err
	case !caps.Browse && b.requeue:
		t := transfer{from: conn, source: b.source, route: func(m *jms.Message) (fate, error) { return fate{keep: true}, show(m) }}
		return t.run(ctx)
	case !caps.Browse:
		return fmt.Errorf("%w: RabbitMQ cannot browse. --requeue takes the messages and gives them back, "+
			"which counts towards a quorum queue's delivery limit", jms.ErrUnsupported)
	}
	var shown int64
	for m, err := range conn.Browse(ctx, b.dest, b.selector) {
		if err == nil {
			err = show(m)
		}
		if shown++; err != nil || b.reached(shown) {
			return err
		}
	}
	return nil
}
