package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
)

// forever is the bridge's send timeout. Its sends wait, in order, for a broker that is down or full.
const forever = 100 * 365 * 24 * time.Hour

func newBridgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bridge FROM_URL DEST TO_URL DEST",
		Short: "Forward messages from one broker to another",
		Long: `Forward messages from one broker to another, in order, until interrupted. The brokers may be of
different kinds, and the bridge waits out an outage of either.

A message is acknowledged only after the far side has confirmed it. If the bridge is killed, some
may be repeated, under the same ids, and none is lost. A topic keeps messages for the bridge only
with --durable.`,
		Example: `  gojms bridge tcp://old:61616 orders amqp://app@new:5672 orders
  gojms bridge tcp://a:61616 topic://prices tcp://b:61616 topic://prices --client-id b --durable prices`,
		Args:              arguments(4, 4),
		ValidArgsFunction: completeDestination,
	}
	near, far, from := newSide(cmd, "from-"), newSide(cmd, "to-"), newSource(cmd)
	from.allowDurable(cmd, near)
	far.options = []gojms.Option{gojms.WithSendTimeout(forever)}

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		near.url, far.url = args[0], args[2]
		to, toErr := parseDestination(args[3])
		if from.dest, err = parseDestination(args[1]); err != nil || toErr != nil {
			return cmp.Or(err, toErr)
		}
		if near.url == far.url {
			if err := checkApart(from.dest, to); err != nil {
				return err
			}
		}
		return far.use(cmd, func(_ context.Context, target *jms.Connection) error {
			return near.use(cmd, func(ctx context.Context, origin *jms.Connection) error {
				cmd.PrintErrf("bridging %s at %s to %s at %s\n",
					cell(from.dest.String()), origin.Status().Address, cell(to.String()), target.Status().Address)
				t := transfer{
					from: origin, to: target, source: from, follow: true,
					route: func(m *jms.Message) (fate, error) { return forward(m, to) },
				}
				if err := t.report(ctx, cmd, "forwarded"); from.count > 0 || !errors.Is(err, context.Canceled) {
					return err
				}
				return nil
			})
		})
	}
	return cmd
}
