// Command database books each payment exactly once and confirms it, although one payment arrives
// twice and one handler fails halfway. The booking, the dedupe mark and the confirmation share one
// SQLite transaction.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"sync"

	_ "modernc.org/sqlite"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/dedupe"
	"github.com/gojms/gojms/examples/internal/demo"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/outbox"
	"github.com/gojms/gojms/template"
	"github.com/gojms/gojms/txmanager"
)

type payment struct {
	Reference string `json:"reference"`
	Cents     int    `json:"cents"`
}

var payments, confirmations = jms.Queue("payments"), jms.Queue("confirmations")

func main() { demo.Main(run) }

func run(ctx context.Context, url string, out io.Writer) (err error) {
	conn, err := gojms.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1) // each connection would have a database of its own
	if _, err := db.ExecContext(ctx, "CREATE TABLE bookings (reference TEXT, cents INTEGER)"); err != nil {
		return err
	}

	manager, t := txmanager.New(conn, txmanager.WithDB(db)), template.New(conn)
	box, err := outbox.New(ctx, manager, t)
	if err != nil {
		return err
	}
	store, err := dedupe.NewSQL(ctx, manager)
	if err != nil {
		return err
	}
	book := func(ctx context.Context, p payment) error {
		_, err := manager.SQL(ctx).ExecContext(ctx, "INSERT INTO bookings VALUES (?, ?)", p.Reference, p.Cents)
		if err != nil {
			return err
		}
		return box.Send(ctx, confirmations, p.Reference)
	}
	c := listener.New(conn,
		listener.Redelivery(jms.RedeliveryPolicy{Delay: jms.NoDelay}),
		listener.OnError(func(_ context.Context, _ *jms.Message, err error) { fmt.Fprintln(out, "rolled back:", err) }))
	once := dedupe.Use(store, dedupe.KeyProperty("reference"))
	listener.Handle(c, payments, failOnce(book), listener.Name("book"), once)

	var relay sync.WaitGroup
	relaying, stopRelay := context.WithCancel(ctx)
	var relayErr error
	relay.Go(func() { relayErr = box.Run(relaying) })
	defer func() {
		stopErr := c.Stop(ctx)
		stopRelay()
		relay.Wait()
		err = errors.Join(err, stopErr, relayErr)
	}()
	if err := c.Start(ctx); err != nil {
		return err
	}
	return pay(ctx, t, db, out)
}

// failOnce makes a handler fail the first time, after it has done its work.
func failOnce(handle func(context.Context, payment) error) func(context.Context, payment) error {
	failure := errors.New("the first attempt fails")
	return func(ctx context.Context, p payment) error {
		defer func() { failure = nil }()
		return errors.Join(handle(ctx, p), failure)
	}
}

// pay is the other party. It sends one payment twice, and then looks at the books.
func pay(ctx context.Context, t *template.Template, db *sql.DB, out io.Writer) error {
	for _, p := range []payment{{"A", 1000}, {"A", 1000}, {"B", 250}} {
		if err := t.Send(ctx, payments, p, template.Property("reference", p.Reference)); err != nil {
			return err
		}
	}
	for range 2 {
		reference, err := template.Receive[string](ctx, t, confirmations)
		if err != nil {
			return err
		}
		fmt.Fprintln(out, "confirmed", reference)
	}
	var count, cents int
	if err := db.QueryRowContext(ctx, "SELECT COUNT(*), SUM(cents) FROM bookings").Scan(&count, &cents); err != nil {
		return err
	}
	fmt.Fprintf(out, "%d bookings, %d cents\n", count, cents)
	return nil
}
