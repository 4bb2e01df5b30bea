package dedupe_test

import (
	"context"
	"fmt"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/dedupe"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func ExampleUse() {
	ctx := context.Background()
	broker, err := mqtest.New(ctx)
	check(err)
	defer func() { check(broker.Stop()) }()
	conn, err := gojms.Connect(ctx, broker.URL())
	check(err)
	defer conn.Close(ctx)

	orders := jms.Queue("orders")
	once := dedupe.Use(dedupe.NewMemory(), dedupe.KeyProperty("order"))
	c := listener.New(conn)
	listener.Handle(c, orders, func(_ context.Context, item string) error {
		fmt.Println("ship", item)
		return nil
	}, once)
	check(c.Start(ctx))

	t := template.New(conn)
	check(t.Send(ctx, orders, "tea", template.Property("order", 1)))
	check(t.Send(ctx, orders, "tea", template.Property("order", 1)))
	check(t.Send(ctx, orders, "rice", template.Property("order", 2)))
	check(broker.WaitDepth(ctx, orders, 0))
	check(c.Stop(ctx))
	// Output:
	// ship tea
	// ship rice
}
