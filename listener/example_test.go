package listener_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

type Order struct {
	Item string `json:"item"`
}

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func Example() {
	ctx, conn, done := bubble.Example()
	defer done()
	must(template.New(conn).Send(ctx, jms.Queue("orders"), Order{Item: "tea"}))
	ctx, finish := context.WithCancel(ctx) // a service would use signal.NotifyContext

	c := listener.New(conn)
	listener.Handle(c, jms.Queue("orders"), func(ctx context.Context, o Order) error {
		fmt.Println(o.Item, "on attempt", listener.Message(ctx).Attempt())
		finish()
		return nil
	}, listener.Concurrency(2, 16))
	err := c.Run(ctx)
	fmt.Println(err)
	// Output:
	// tea on attempt 1
	// <nil>
}

func ExampleRedelivery() {
	ctx, conn, done := bubble.Example()
	defer done()

	c := listener.New(conn)
	listener.Handle(c, jms.Queue("orders"), func(context.Context, Order) error { return errors.New("out of stock") },
		listener.Redelivery(jms.RedeliveryPolicy{MaxDeliveries: 2, Delay: time.Millisecond}),
		listener.DeadLetter(jms.Queue("orders.failed")),
		listener.OnError(func(_ context.Context, msg *jms.Message, err error) {
			fmt.Println(err, "- final:", msg.FinalAttempt())
		}))
	must(c.Start(ctx))

	t := template.New(conn)
	must(t.Send(ctx, jms.Queue("orders"), Order{Item: "saffron"}))
	fmt.Println(template.Receive[Order](ctx, t, jms.Queue("orders.failed")))
	must(c.Stop(ctx))
	// Output:
	// out of stock - final: false
	// out of stock - final: true
	// {saffron} <nil>
}

func ExampleHandleBatch() {
	ctx, conn, done := bubble.Example()
	defer done()
	must(template.SendBatch(ctx, template.New(conn), jms.Queue("readings"), []int{7, 8, 9}))
	ctx, finish := context.WithCancel(ctx)

	c := listener.New(conn)
	listener.HandleBatch(c, jms.Queue("readings"), func(_ context.Context, readings []int) error {
		fmt.Println(readings)
		finish()
		return nil
	}, listener.Batch(3, time.Minute))
	must(c.Run(ctx))
	// Output: [7 8 9]
}

func ExampleRouter() {
	ctx, conn, done := bubble.Example()
	defer done()

	var r listener.Router
	listener.Route(&r, "order", listener.Replying(func(_ context.Context, o Order) (string, error) {
		return "one " + o.Item, nil
	}))
	c := listener.New(conn)
	listener.Handle(c, jms.Queue("shop"), r.Handle)
	must(c.Start(ctx))

	t := template.New(conn, template.WithConverter(template.JSON{Types: map[string]any{"order": Order{}}}))
	fmt.Println(template.Request[string](ctx, t, jms.Queue("shop"), Order{Item: "tea"}))
	must(c.Stop(ctx))
	// Output: one tea <nil>
}

func ExampleListener_Pause() {
	ctx, conn, done := bubble.Example()
	defer done()

	c := listener.New(conn)
	listener.Handle(c, jms.Queue("orders"), func(context.Context, Order) error { return nil }, listener.Name("shipping"))
	must(c.Start(ctx))

	shipping := c.Listener("shipping")
	must(shipping.Pause(ctx))
	fmt.Println(shipping.Stats().State)
	must(shipping.Resume(ctx))
	fmt.Println(shipping.Stats().State)
	must(c.Stop(ctx))
	// Output:
	// paused
	// running
}

func ExampleHandleAdvisory() {
	ctx, conn, done := bubble.Example()
	defer done()

	c, events := listener.New(conn), make(chan listener.ConsumerEvent, 2)
	listener.HandleAdvisory(c, listener.Consumers(jms.Queue("orders")), func(_ context.Context, e listener.ConsumerEvent) error {
		events <- e
		return nil
	})
	must(c.Start(ctx))
	must(listener.Handle(c, jms.Queue("orders"), func(context.Context, Order) error { return nil }).Ready(ctx))

	e := <-events
	fmt.Println(e.Destination, "has", e.Count)
	must(c.Stop(ctx))
	// Output: queue://orders has 1
}
