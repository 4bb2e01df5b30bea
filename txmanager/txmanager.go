// Package txmanager runs functions in transactions, which travel in their contexts.
//
//	m := txmanager.New(conn)
//	err := m.Do(ctx, func(ctx context.Context) error {
//		return t.Send(ctx, jms.Queue("orders"), order)
//	})
//
// With [WithDB], a database transaction runs alongside and commits first. The two are not atomic:
// if the broker then fails, a listener's input comes again, and elsewhere the sends are lost.
// Package dedupe closes the first gap, and package outbox the second.
package txmanager

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
)

// ErrPartialCommit is [jms.ErrPartialCommit]: the database has committed, and the broker has not.
var ErrPartialCommit = jms.ErrPartialCommit

// ErrNoTransaction means that a context carries no transaction of the manager's.
var ErrNoTransaction = errors.New("the context carries no transaction")

// Manager begins and ends transactions on one connection. It is safe for concurrent use.
type Manager struct {
	conn     *jms.Connection
	defaults settings
}

// New returns a manager. Its options come before those of each call.
func New(conn *jms.Connection, defaults ...Option) *Manager {
	return &Manager{conn: conn, defaults: settings{}.with(defaults)}
}

// Connection returns the connection that m uses.
func (m *Manager) Connection() *jms.Connection { return m.conn }

// DB returns what [WithDB] gave to [New], or nil.
func (m *Manager) DB() *sql.DB { return m.defaults.db }

// Do calls fn in a transaction, which the sends and receives made with fn's context join. It commits
// if fn returns nil. Otherwise it rolls back, and returns fn's error or lets its panic go on.
//
// If ctx carries a transaction already, as in a transacted listener, fn joins that one, and its
// failure leaves it able only to roll back. A database transaction that this call had to begin is
// still committed by this call, and so before the broker's. Managers on different connections can
// share a database transaction, but not a broker's: the inner call's sends commit when it returns.
//
// A failure to commit matches [jms.ErrRolledBack], [jms.ErrOutcomeUnknown] or [ErrPartialCommit],
// or else is the database's own.
func (m *Manager) Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error {
	s := m.defaults.with(opts)
	if err := s.validate(); err != nil {
		return fmt.Errorf("transaction: %w", err)
	}
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	if s.propagation != required {
		ctx = m.conn.WithoutTx(ctx)
	}
	if s.propagation == notSupported {
		return fn(ctx)
	}

	ctx, sc := m.enter(ctx)
	err := errPanicked
	defer func() { sc.abandon(ctx, err) }()
	if err = sc.begin(ctx, s); err != nil {
		return err
	}
	err = errPanicked
	if err = fn(ctx); err == nil {
		err = sc.commit(ctx)
	}
	return err
}

var errPanicked = errors.New("the transaction's function panicked")

// Middleware runs a listener's handler inside [Manager.Do].
func (m *Manager) Middleware(opts ...Option) listener.Middleware {
	opts = slices.Clone(opts)
	return func(next listener.Handler) listener.Handler {
		return func(ctx context.Context, d listener.Delivery) error {
			return m.Do(ctx, func(ctx context.Context) error { return next(ctx, d) }, opts...)
		}
	}
}

// Transacted makes a listener transacted, and adds [Manager.Middleware] to it. For each message the
// database commits first, and then the sends and the acknowledgement together. The listener's Start
// fails where that cannot be: on another connection, or with [RequiresNew] or [NotSupported].
func (m *Manager) Transacted(opts ...Option) listener.Option {
	s, middleware := m.defaults.with(opts), m.Middleware(opts...)
	return listener.Options(listener.Transacted(), listener.UseFor(func(l *listener.Listener) (listener.Middleware, error) {
		switch {
		case l.Connection() != m.conn:
			return nil, errors.New("its transaction manager is on another connection, so sends cannot commit with the acknowledgement")
		case s.propagation != required:
			return nil, errors.New("with RequiresNew or NotSupported, sends cannot commit with the acknowledgement")
		}
		return middleware, s.validate()
	}))
}

// SQL returns the transaction that ctx carries on m's database, whichever manager began it, or nil.
// It is not for the caller to end.
func (m *Manager) SQL(ctx context.Context) *sql.Tx {
	if sc := scopeOn(ctx, m.defaults.db); sc != nil {
		return sc.sql
	}
	return nil
}

// InForeignTx reports whether ctx carries a manager's transaction on another connection. That one
// commits after any that m begins within it, and can then still fail.
func (m *Manager) InForeignTx(ctx context.Context) bool {
	for sc, _ := ctx.Value(scopeKey{}).(*scope); sc != nil; sc = sc.outer {
		if sc.conn != m.conn && sc.conn.Tx(ctx) == sc.tx {
			return true
		}
	}
	return false
}

// SetRollbackOnly leaves the transaction in ctx able only to roll back. Do then returns an error
// that matches [jms.ErrRolledBack], and in a listener the attempt has failed.
func (m *Manager) SetRollbackOnly(ctx context.Context) error {
	tx := m.conn.Tx(ctx)
	if tx == nil {
		return ErrNoTransaction
	}
	tx.SetRollbackOnly(nil)
	return nil
}
