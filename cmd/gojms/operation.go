package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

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
