// Orders places five orders and handles them on a pool of workers. One fails until it is
// dead-lettered, and is left on ActiveMQ.DLQ.
//
//	go run ./examples/orders [-url tcp://127.0.0.1:61616]
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"slices"
	"time"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/examples/internal/demo"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

// Order travels as JSON text.
type Order struct {
	ID       int    `json:"id"`
	Item     string `json:"item"`
	Quantity int    `json:"quantity"`
}

var (
	queue  = jms.Queue("example.orders")
	orders = []Order{{1, "tea", 2}, {2, "rye", 1}, {3, "saffron", 5}, {4, "figs", 3}, {5, "salt", 1}}
)

func main() { demo.Main(run) }

func run(ctx context.Context, url string, out io.Writer) error {
	conn, err := gojms.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	t := template.New(conn)
	for _, order := range orders {
		if err := t.Send(ctx, queue, order); err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "placed", len(orders), "orders")

	const attempts = 3
	events := make(chan string, len(orders)*attempts)
	ship := func(_ context.Context, o Order) error {
		if o.Item == "saffron" {
			return fmt.Errorf("order %d: no %s in stock", o.ID, o.Item)
		}
		events <- fmt.Sprintf("order %d: shipped %d x %s", o.ID, o.Quantity, o.Item)
		return nil
	}
	failed := func(_ context.Context, msg *jms.Message, err error) {
		if msg == nil { // the failure is not a handler's
			log.Print(err)
			return
		}
		events <- fmt.Sprintf("%v (attempt %d)", err, msg.Attempt())
	}
	c := listener.New(conn, listener.OnError(failed))
	shipping := listener.Handle(c, queue, ship,
		listener.Concurrency(2, 8),
		listener.Redelivery(jms.RedeliveryPolicy{MaxDeliveries: attempts, Delay: 50 * time.Millisecond, Multiplier: 2}))
	defer c.Stop(ctx) //nolint:errcheck // for an early return
	if err := c.Start(ctx); err != nil {
		return err
	}

	lines, err := demo.Collect(ctx, events, len(orders)-1+attempts)
	if err != nil {
		return err
	}
	if err := c.Stop(ctx); err != nil { // waits for the last acknowledgement and the dead letter
		return err
	}
	slices.Sort(lines) // the workers finish in any order
	for _, line := range lines {
		fmt.Fprintln(out, line)
	}
	stats := shipping.Stats()
	fmt.Fprintf(out, "%d shipped, %d dead-lettered\n", stats.Consumed, stats.DeadLettered)
	return nil
}
