package payments

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/dedupe"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/outbox"
	"github.com/gojms/gojms/template"
	"github.com/gojms/gojms/txmanager"
)

func queues(name string) (payments, confirmations jms.Destination) {
	return jms.Queue(name + ".payments"), jms.Queue(name + ".confirmations")
}

// serve books payments until its process is killed. It prints a line for each duplicate.
func serve(ctx context.Context, brokerURL, databaseURL, name string) error {
	conn, err := gojms.Connect(ctx, brokerURL)
	if err != nil {
		return err
	}
	db, err := sql.Open("pgx", databaseURL)
	if err != nil {
		return err
	}
	db.SetMaxIdleConns(10)
	manager := txmanager.New(conn, txmanager.WithDB(db))
	// A short lease lets most lives of the service relay, so that they can be killed while they do.
	box, err := outbox.New(ctx, manager, template.New(conn), outbox.Lease(200*time.Millisecond), outbox.Poll(50*time.Millisecond))
	if err != nil {
		return err
	}
	store, err := dedupe.NewSQL(ctx, manager)
	if err != nil {
		return err
	}

	payments, confirmations := queues(name)
	c := listener.New(conn)
	listener.Handle(c, payments, func(ctx context.Context, payment int) error {
		if _, err := manager.SQL(ctx).ExecContext(ctx, "INSERT INTO bookings VALUES ($1)", payment); err != nil {
			return err
		}
		return box.Send(ctx, confirmations, payment)
	}, listener.Concurrency(8, 8), dedupe.Use(store,
		dedupe.OnDuplicate(func(context.Context, *jms.Message) { fmt.Println("duplicate") })))
	if err := c.Start(ctx); err != nil {
		return err
	}
	return box.Run(ctx)
}
