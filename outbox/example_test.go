package outbox_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/outbox"
	"github.com/gojms/gojms/template"
	"github.com/gojms/gojms/txmanager"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func Example() {
	ctx := context.Background()
	broker, err := mqtest.New(ctx)
	check(err)
	defer func() { check(broker.Stop()) }()
	conn, err := gojms.Connect(ctx, broker.URL())
	check(err)
	defer conn.Close(ctx)
	db, err := sql.Open("sqlite", ":memory:")
	check(err)
	defer db.Close()
	db.SetMaxOpenConns(1)

	manager, t := txmanager.New(conn, txmanager.WithDB(db)), template.New(conn)
	box, err := outbox.New(ctx, manager, t)
	check(err)

	orders := jms.Queue("orders")
	fmt.Println(manager.Do(ctx, func(ctx context.Context) error {
		check(box.Send(ctx, orders, "saffron"))
		return errors.New("out of stock")
	}))
	check(manager.Do(ctx, func(ctx context.Context) error {
		return box.Send(ctx, orders, "tea", template.Priority(7))
	}))

	check(box.Drain(ctx)) // a service calls Run, on a goroutine
	fmt.Println(template.Receive[string](ctx, t, orders))
	// Output:
	// out of stock
	// tea <nil>
}
