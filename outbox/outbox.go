// Package outbox makes sends atomic with database work. A message is stored in the caller's SQL
// transaction, and a relay sends it once that has committed.
//
//	box, err := outbox.New(ctx, manager, t)
//	go box.Run(ctx)
//
//	err = manager.Do(ctx, func(ctx context.Context) error {
//		if _, err := manager.SQL(ctx).ExecContext(ctx, "INSERT INTO orders ..."); err != nil {
//			return err
//		}
//		return box.Send(ctx, jms.Queue("orders"), order)
//	})
//
// A committed message is sent at least once, and always under the same id, by which package dedupe
// drops a repeat. Messages for one destination keep their order.
//
// It works on PostgreSQL, MySQL, MariaDB and SQLite, and links no driver. The tables are described
// in docs/exactly-once.md.
package outbox

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"

	"github.com/gojms/gojms/internal/sqltable"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/template"
	"github.com/gojms/gojms/txmanager"
)

// Outbox stores messages in a table, and relays them. It is safe for concurrent use.
type Outbox struct {
	settings
	manager  *txmanager.Manager
	template *template.Template
	conn     *jms.Connection
	table    table

	mu    sync.Mutex
	woken chan struct{} // closed by Wake; nil while no relay waits
}

// New opens the outbox in m's database, and creates its tables if they are missing. Values are
// converted by t, with its default options and middleware, and are relayed over t's connection.
// So each broker needs a [Table] of its own. Nothing is relayed until [Outbox.Run] is called.
func New(ctx context.Context, m *txmanager.Manager, t *template.Template, opts ...Option) (*Outbox, error) {
	if m == nil || m.DB() == nil || t == nil {
		return nil, errors.New("outbox: needs a template, and a manager made with txmanager.WithDB")
	}
	o := &Outbox{settings: defaults, manager: m, template: t, conn: t.Connection()}
	for _, opt := range opts {
		opt(&o.settings)
	}
	if o.onError == nil {
		o.onError = func(err error) { o.conn.Logger().Error("gojms: outbox failure", "table", o.name, "error", err) }
	}
	err := errors.Join(o.validate(), t.Err())
	if err == nil {
		o.table.Table, err = sqltable.Open(ctx, m.DB(), o.name, layout)
	}
	if err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	return o, nil
}

// Send stores value in the database transaction that ctx carries, and fails with
// [txmanager.ErrNoTransaction] if there is none. It needs no broker. The commit wakes this
// outbox's relay.
//
// Values and options are those of [template.Template.Send]. A time to live counts from now, and a
// delay from when the message is relayed.
func (o *Outbox) Send(ctx context.Context, dest jms.Destination, value any, opts ...template.SendOption) error {
	if err := o.SendTx(ctx, o.manager.SQL(ctx), dest, value, opts...); err != nil {
		return err
	}
	return o.manager.AfterDBCommit(ctx, o.Wake)
}

// SendTx is [Outbox.Send] in a transaction that the caller has begun on the outbox's database.
// Call [Outbox.Wake] after its commit, or the message waits for the relay's next poll.
func (o *Outbox) SendTx(ctx context.Context, tx *sql.Tx, dest jms.Destination, value any, opts ...template.SendOption) error {
	return o.template.SendVia(ctx, func(ctx context.Context, dest jms.Destination, msg *jms.Message) error {
		if err := o.store(ctx, tx, dest, msg); err != nil {
			return fmt.Errorf("outbox: send to %.200s: %w: %w", dest, jms.ErrNotSent, err)
		}
		return nil
	}, dest, value, opts...)
}

func (o *Outbox) store(ctx context.Context, tx *sql.Tx, dest jms.Destination, msg *jms.Message) error {
	if tx == nil {
		return fmt.Errorf("%w on the outbox's database", txmanager.ErrNoTransaction)
	}
	e, err := o.conn.Prepare(dest, msg)
	if err != nil {
		return err
	}
	if e.ID == "" {
		e.ID = o.conn.NewID()
	}
	data, err := encode(e)
	if err != nil {
		return err
	}
	_, err = o.table.Exec(ctx, tx, "INSERT INTO {table} (message_id, destination, message, stored_at) VALUES (?, ?, ?, {now})",
		e.ID, e.Destination.String(), data)
	return err
}

// Wake makes this outbox's relays look at the table now. It does not block.
func (o *Outbox) Wake() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.woken != nil {
		close(o.woken)
		o.woken = nil
	}
}

// wakeup returns a channel that the next Wake closes.
func (o *Outbox) wakeup() <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.woken == nil {
		o.woken = make(chan struct{})
	}
	return o.woken
}
