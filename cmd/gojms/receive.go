package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms/jms"
)

// A batch shares one write and one acknowledgement. It is also the most that a crash repeats.
const batchMessages, batchBytes = 500, 4 << 20

// batchAge ends a batch whose reader is slow. RabbitMQ takes back what stays unacknowledged too long.
const batchAge = 100 * time.Millisecond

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
			if from.count == 0 { // with a count, the reader may be waiting for the exit
				r.pipe = pipeOf(cmd.OutOrStdout())
			}
			if r.out.file != nil {
				defer showProgress(cmd, "received", &r.count)()
			}
			return r.run(ctx)
		})
	}
	return cmd
}

// errReaderGone means that the other end of the output's pipe has been closed.
var errReaderGone = errors.New("the reader of the output has gone")

type receiver struct {
	conn    *jms.Connection
	from    *source
	timeout time.Duration
	out     *printer
	// pipe, if not nil, is the output. Its reader gets one message at a time, since it may stop after any.
	pipe *pipe
	// singly says that an acknowledgement covers only its own message, since the last one may have to stay.
	singly bool
	count  atomic.Int64

	// batch holds the messages that have been printed and not acknowledged.
	batch []*jms.Message
	size  int
	began time.Time
}

func (r *receiver) run(ctx context.Context) error {
	caps, err := r.conn.Capabilities(ctx)
	if err != nil {
		return err
	}
	mode := jms.ClientAck
	if r.singly = r.pipe != nil || !caps.StreamBodies; r.singly { // it may go unread, or have a hidden body
		mode = jms.IndividualAck
	}
	consumer, err := r.from.subscribe(ctx, r.conn, mode)
	if err != nil {
		return err
	}
	for err == nil && !r.from.reached(r.count.Load()) {
		var m *jms.Message
		if m, err = r.next(ctx, consumer); err == nil {
			err = r.write(ctx, m)
		}
	}
	switch timedOut := errors.Is(err, jms.ErrNoMessage); {
	case r.from.count == 0 && (timedOut || errors.Is(err, context.Canceled)):
		err = nil
	case timedOut:
		err = codedError{exitIncomplete, fmt.Errorf("received %d of %s, and then none for %v", r.count.Load(), messages(int64(r.from.count)), r.timeout)}
	}
	return cmp.Or(r.settle(ctx), err)
}

// next returns a message. It settles the batch if that is full or old, and before it waits.
func (r *receiver) next(ctx context.Context, consumer *jms.Consumer) (*jms.Message, error) {
	if len(r.batch) > 0 && len(r.batch) < batchMessages && r.size < batchBytes && time.Since(r.began) < batchAge {
		if m, err := consumer.ReceiveNoWait(ctx); !errors.Is(err, jms.ErrNoMessage) {
			return m, err
		}
	}
	if err := r.settle(ctx); err != nil {
		return nil, err
	}
	return receiveWithin(ctx, consumer, r.timeout)
}

func (r *receiver) write(ctx context.Context, m *jms.Message) error {
	if _, err := m.Body(); errors.Is(err, jms.ErrUnsupported) && (r.from.dest.IsQueue() || r.from.durable != "") {
		return fmt.Errorf("%s stays: %w", m, err)
	}
	if len(r.batch) == 0 {
		r.began = time.Now()
	}
	switch err := r.out.print(m); {
	case r.pipe != nil:
		if err := r.pipe.taken(ctx, cmp.Or(err, r.out.commit())); err != nil {
			return err
		}
	case err != nil:
		r.batch = nil // an acknowledgement now would cover m too
		return err
	}
	r.count.Add(1)
	r.batch, r.size = append(r.batch, m), r.size+bodySize(m)
	return nil
}

// settle writes the batch out, and then acknowledges it.
func (r *receiver) settle(ctx context.Context) error {
	batch := r.batch
	r.batch, r.size = nil, 0
	if len(batch) > 0 && r.pipe == nil {
		if err := r.out.commit(); err != nil {
			return err
		}
		if !r.singly {
			batch = batch[len(batch)-1:] // its acknowledgement covers the others
		}
	}
	ctx, errs := context.WithoutCancel(ctx), make([]error, len(batch))
	var acks sync.WaitGroup // so that they share a round trip
	for i, m := range batch {
		acks.Go(func() { errs[i] = m.Ack(ctx) })
	}
	acks.Wait()
	if err := cmp.Or(errs...); err != nil {
		r.conn.Logger().Warn("messages that were written may be delivered again", "error", err)
	}
	return nil
}

// bodySize leaves out maps and streams.
func bodySize(m *jms.Message) int {
	body, _ := m.Body()
	return len(body.Text) + len(body.Bytes)
}
