// Failover kills a broker in the middle of the work. Its standby takes over, and the sender and the
// listener go on with no code of their own for that.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

const orders = 100

func run(ctx context.Context, out io.Writer) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	store, err := os.MkdirTemp("", "failover")
	if err != nil {
		return err
	}
	defer os.RemoveAll(store)
	master, standby, err := startPair(ctx, store)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, master.Stop(), standby.Stop()) }()

	names := map[string]string{master.URL(): "master", standby.URL(): "standby"}
	events := make(chan jms.Event, 16)
	conn, err := gojms.Connect(ctx, "failover:("+master.URL()+","+standby.URL()+")",
		gojms.WithWatcher(func(e jms.Event) { events <- e }),
		gojms.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	queue, shipped := jms.Queue("orders"), make(chan int, 2*orders)
	c := listener.New(conn)
	listener.Handle(c, queue, func(_ context.Context, order int) error {
		shipped <- order
		return nil
	})
	if err := c.Start(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Stop(ctx)) }()

	t := template.New(conn)
	for order := range orders {
		if order == orders/2 {
			if err := master.Stop(); err != nil {
				return err
			}
			time.AfterFunc(300*time.Millisecond, func() { _ = standby.Restart(ctx) }) // if it fails, so does the send
		}
		if err := t.Send(ctx, queue, order); err != nil { // waits while no broker is up
			return err
		}
	}

	// An order whose acknowledgement died with the master comes again, so count each one once.
	for seen := map[int]bool{}; len(seen) < orders; {
		select {
		case order := <-shipped:
			seen[order] = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for resumed := false; !resumed; {
		if e := <-events; names[e.Address] != "" {
			fmt.Fprintf(out, "%s: %s\n", names[e.Address], e.Kind)
			resumed = e.Kind == jms.EventResumed
		}
	}
	fmt.Fprintf(out, "all %d orders were sent and shipped\n", orders)
	return nil
}

// startPair returns two brokers on one store. The standby has a port, and keeps it closed until Restart.
func startPair(ctx context.Context, store string) (master, standby *mqtest.Broker, err error) {
	if standby, err = mqtest.New(ctx, mqtest.WithDataDir(store)); err != nil {
		return nil, nil, err
	}
	if err := standby.Stop(); err != nil {
		return nil, nil, err
	}
	master, err = mqtest.New(ctx, mqtest.WithDataDir(store))
	return master, standby, err
}
