//nolint:errcheck // only a data folder can make a broker's Stop fail
package mqtest_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A program embeds a broker with New. A test calls Start instead, which also stops it.
func Example() {
	ctx := context.Background()
	b := must(mqtest.New(ctx))
	defer b.Stop()
	conn := must(gojms.Connect(ctx, b.URL()))
	defer conn.Close(ctx)

	check(conn.Send(ctx, jms.Queue("orders"), jms.NewTextMessage("two coffees")))

	messages := must(b.Take(ctx, jms.Queue("orders"), 1))
	fmt.Println(must(messages[0].Text()))
	// Output: two coffees
}

func ExampleBroker_Publish() {
	ctx := context.Background()
	b := must(mqtest.New(ctx))
	defer b.Stop()
	conn := must(gojms.Connect(ctx, b.URL(), quiet))
	defer conn.Close(ctx)

	orders := jms.Queue("orders")
	check(b.Publish(orders, jms.NewTextMessage("coffee"), jms.NewTextMessage("moon rock")))

	c := listener.New(conn)
	listener.Handle(c, orders, func(_ context.Context, item string) error {
		if item != "coffee" {
			return listener.Permanent(errors.New("not on the menu"))
		}
		return nil
	})
	check(c.Start(ctx))
	defer c.Stop(ctx)

	check(b.WaitDepth(ctx, orders, 0))
	for _, m := range b.DeadLetters() {
		fmt.Println(must(m.Text()), "from", m.OriginalDestination())
	}
	// Output: moon rock from queue://orders
}

func ExampleBroker_Watch() {
	ctx := context.Background()
	b := must(mqtest.New(ctx))
	defer b.Stop()
	conn := must(gojms.Connect(ctx, b.URL()))
	defer conn.Close(ctx)

	prices := b.Watch(jms.Topic("prices.>"))
	check(conn.Send(ctx, jms.Topic("prices.eu.coffee"), jms.NewTextMessage("3.20")))

	m := must(prices.Next(ctx, 1))[0]
	fmt.Println(m.Destination(), must(m.Text()))
	// Output: topic://prices.eu.coffee 3.20
}

func ExampleBroker_RefuseNextSend() {
	ctx := context.Background()
	b := must(mqtest.New(ctx))
	defer b.Stop()
	conn := must(gojms.Connect(ctx, b.URL()))
	defer conn.Close(ctx)

	b.RefuseNextSend(jms.Queue("orders"), "closed for the day")
	err := conn.Send(ctx, jms.Queue("orders"), jms.NewTextMessage("coffee"))
	if refusal, ok := errors.AsType[*jms.BrokerError](err); ok {
		fmt.Println(refusal.Text)
	}
	// Output: closed for the day
}

// The broker stores the message and the link drops before the answer. The client sends it again,
// and the broker knows the repeat.
func ExampleBroker_DropNextSend() {
	ctx := context.Background()
	b := must(mqtest.New(ctx))
	defer b.Stop()
	conn := must(gojms.Connect(ctx, b.URL(), quiet))
	defer conn.Close(ctx)

	b.DropNextSend(jms.Queue("orders"), mqtest.Applied)
	err := conn.Send(ctx, jms.Queue("orders"), jms.NewTextMessage("coffee"))
	fmt.Println(err, b.Depth(jms.Queue("orders")))
	// Output: <nil> 1
}

func ExampleBroker_Restart() {
	ctx := context.Background()
	b := must(mqtest.New(ctx))
	defer b.Stop()

	fleeting := jms.NewTextMessage("non-persistent")
	fleeting.SetPersistent(false)
	check(b.Publish(jms.Queue("orders"), jms.NewTextMessage("persistent"), fleeting))
	check(b.Restart(ctx))

	for _, m := range b.Peek(jms.Queue("orders"), -1) {
		fmt.Println(must(m.Text()))
	}
	// Output: persistent
}
