// Pubsub publishes to a topic with two subscribers, which go away for a while. The durable one
// catches up on what it missed, and the plain one does not.
//
//	go run ./examples/pubsub [-url tcp://127.0.0.1:61616]
package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/examples/internal/demo"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

var prices = jms.Topic("example.prices")

func main() { demo.Main(run) }

func run(ctx context.Context, url string, out io.Writer) error {
	// The broker finds a durable subscription again by the client id and its name.
	conn, err := gojms.Connect(ctx, url, gojms.WithClientID("example-pubsub"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	ticker, ledger := make(chan int, 3), make(chan int, 3)
	into := func(seen chan<- int) func(context.Context, int) error {
		return func(_ context.Context, price int) error {
			seen <- price
			return nil
		}
	}
	c, t := listener.New(conn), template.New(conn)
	listener.Handle(c, prices, into(ticker))
	listener.Handle(c, prices, into(ledger), listener.Durable("ledger"))

	// attend starts both subscribers, publishes a price, and stops them once they are up to date.
	attend := func(price, missed int) error {
		defer c.Stop(ctx) //nolint:errcheck // for an early return
		if err := c.Start(ctx); err != nil {
			return err
		}
		if err := t.Send(ctx, prices, price); err != nil {
			return err
		}
		plain, plainErr := demo.Collect(ctx, ticker, 1)
		durable, durableErr := demo.Collect(ctx, ledger, 1+missed)
		fmt.Fprintf(out, "published %d: the plain subscriber got %v, the durable one %v\n", price, plain, durable)
		return errors.Join(plainErr, durableErr, c.Stop(ctx))
	}

	if err := attend(100, 0); err != nil {
		return err
	}
	if err := t.Send(ctx, prices, 101); err != nil {
		return err
	}
	fmt.Fprintln(out, "published 101 while both were away")
	if err := attend(102, 1); err != nil {
		return err
	}
	return conn.Unsubscribe(ctx, "ledger") // or the broker would keep every later price
}
