package txmanager_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"

	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
	"github.com/gojms/gojms/txmanager"
)

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func Example() {
	ctx, conn, done := bubble.Example()
	defer done()
	t, m := template.New(conn), txmanager.New(conn)

	fmt.Println(m.Do(ctx, func(ctx context.Context) error {
		must(t.Send(ctx, jms.Queue("orders"), "discarded"))
		return errors.New("changed my mind")
	}))
	fmt.Println(m.Do(ctx, func(ctx context.Context) error {
		must(m.AfterCommit(ctx, func(context.Context) { fmt.Println("committed") }))
		return t.Send(ctx, jms.Queue("orders"), "kept")
	}))
	fmt.Println(template.Receive[string](ctx, t, jms.Queue("orders")))
	// Output:
	// changed my mind
	// committed
	// <nil>
	// kept <nil>
}

func ExampleManager_Transacted() {
	ctx, conn, done := bubble.Example()
	defer done()
	db, err := sql.Open("sqlite", ":memory:")
	must(err)
	defer db.Close()
	db.SetMaxOpenConns(1) // each connection would have its own memory
	_, err = db.ExecContext(ctx, "CREATE TABLE payments (cents INTEGER)")
	must(err)
	t, c := template.New(conn), listener.New(conn)

	m := txmanager.New(conn, txmanager.WithDB(db))
	listener.Handle(c, jms.Queue("payments"), func(ctx context.Context, cents int) error {
		if _, err := m.SQL(ctx).ExecContext(ctx, "INSERT INTO payments VALUES (?)", cents); err != nil {
			return err
		}
		return t.Send(ctx, jms.Queue("receipts"), cents)
	}, m.Transacted())

	must(c.Start(ctx))
	must(t.Send(ctx, jms.Queue("payments"), 250))
	receipt, err := template.Receive[int](ctx, t, jms.Queue("receipts"))
	must(errors.Join(err, c.Stop(ctx)))
	var booked int
	must(db.QueryRowContext(ctx, "SELECT cents FROM payments").Scan(&booked))
	fmt.Println(receipt, booked)
	// Output: 250 250
}
