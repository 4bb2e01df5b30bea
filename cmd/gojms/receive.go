package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms/jms"
)

// A batch shares one write and one acknowledgement. It is also the most that a crash repeats.
const batchMessages, batchBytes = 500, 4 << 20

func newReceiveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "receive DEST",
		Short: "Consume messages and write them to standard output",
		Long: `Consume messages and write a line for each: its body, or with --json all of it.

A message is acknowledged only after it has been written. Without --count or --timeout, the
command runs until it is interrupted. The exit code is 4 if --timeout ends it short of --count.`,
		Example: `  gojms receive orders --count 1 --timeout 5s
  gojms receive orders --json --timeout 2s > orders.jsonl
  gojms receive 'topic://prices.>' --selector "currency = 'EUR'"`,
		Args:              arguments(1, 1),
		ValidArgsFunction: completeDestination,
	}
	broker, from := newEndpoint(cmd), newSource(cmd)
	from.allowDurable(cmd, broker)
	asJSON := cmd.Flags().Bool("json", false, "write whole messages, as send --json reads them")
	timeout := cmd.Flags().DurationP("timeout", "t", 0, "stop after this long without a message")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if *timeout <= 0 && cmd.Flags().Changed("timeout") {
			return usageError("--timeout must be above 0")
		}
		if from.dest, err = parseDestination(args[0]); err != nil {
			return err
		}
		return broker.use(cmd, func(ctx context.Context, conn *jms.Connection) error {
			r := receiver{from: from, timeout: *timeout, out: newPrinter(cmd, *asJSON), conn: conn}
			if r.out.file != nil {
				defer showProgress(cmd, "received", &r.count)()
			}
			return r.run(ctx)
		})
	}
	return cmd
}

type receiver struct {
	conn    *jms.Connection
	from    *source
	timeout time.Duration
	out     *printer
	count   atomic.Int64

	// last is the latest message of the batch that has been printed and not acknowledged.
	last          *jms.Message
	batched, size int
}

func (r *receiver) run(ctx context.Context) error {
	consumer, err := r.from.subscribe(ctx, r.conn, jms.ClientAck)
	if err != nil {
		return err
	}
	for !r.from.reached(r.count.Load()) {
		var m *jms.Message
		if r.last == nil {
			m, err = receiveWithin(ctx, consumer, r.timeout)
		} else if m, err = consumer.ReceiveNoWait(ctx); errors.Is(err, jms.ErrNoMessage) {
			if err := r.settle(ctx); err != nil { // a batch never waits to be filled
				return err
			}
			continue
		}
		if err != nil {
			break
		}
		if err := r.out.print(m); err != nil {
			return err // an acknowledgement now would cover m too
		}
		r.count.Add(1)
		r.last, r.batched, r.size = m, r.batched+1, r.size+bodySize(m)
		if r.batched >= batchMessages || r.size >= batchBytes {
			if err := r.settle(ctx); err != nil {
				return err
			}
		}
	}
	switch timedOut := errors.Is(err, jms.ErrNoMessage); {
	case r.from.count == 0 && (timedOut || ctx.Err() != nil):
		err = nil
	case timedOut:
		err = codedError{exitIncomplete, fmt.Errorf("received %d of %s, and then none for %v", r.count.Load(), messages(int64(r.from.count)), r.timeout)}
	}
	return cmp.Or(r.settle(ctx), err)
}

// settle writes the batch out, and then acknowledges it.
func (r *receiver) settle(ctx context.Context) error {
	if r.last == nil {
		return nil
	}
	if err := r.out.commit(); err != nil {
		return err
	}
	if err := r.last.Ack(context.WithoutCancel(ctx)); err != nil {
		r.conn.Logger().Warn("messages that were written may be delivered again", "count", r.batched, "error", err)
	}
	r.last, r.batched, r.size = nil, 0, 0
	return nil
}

// bodySize leaves out maps and streams.
func bodySize(m *jms.Message) int {
	body, _ := m.Body()
	return len(body.Text) + len(body.Bytes)
}
