package txmanager

import (
	"context"
	"database/sql"
	"fmt"
	"sync"

	"github.com/gojms/gojms/jms"
)

// scope is one call of Do.
type scope struct {
	outer *scope // the call around this one, on any connection
	conn  *jms.Connection
	tx    *jms.Tx
	owner bool // began tx, and so ends it

	// host began the database transaction that this call has joined, perhaps on another connection.
	host *scope

	// These are set if it began a database transaction.
	db         *sql.DB
	sql        *sql.Tx
	sqlOptions sql.TxOptions
	mu         sync.Mutex
	afterSQL   []func()
}

type scopeKey struct{}

// scopeOn returns the innermost scope in ctx with a transaction on db, or nil. That is suspended
// whenever its broker's is.
func scopeOn(ctx context.Context, db *sql.DB) *scope {
	for sc, _ := ctx.Value(scopeKey{}).(*scope); sc != nil; sc = sc.outer {
		if sc.sql != nil && sc.db == db && sc.conn.Tx(ctx) == sc.tx {
			return sc
		}
	}
	return nil
}

// enter joins the broker transaction in ctx, or begins one.
func (m *Manager) enter(ctx context.Context) (context.Context, *scope) {
	sc := &scope{conn: m.conn, tx: m.conn.Tx(ctx)}
	sc.outer, _ = ctx.Value(scopeKey{}).(*scope)
	if sc.owner = sc.tx == nil; sc.owner {
		sc.tx = m.conn.Begin()
		ctx = sc.tx.Bind(ctx)
	}
	return context.WithValue(ctx, scopeKey{}, sc), sc
}

// begin joins the database transaction in ctx, or begins one, if s has a database.
func (sc *scope) begin(ctx context.Context, s settings) (err error) {
	if err := sc.obstacle(ctx); err != nil || s.db == nil {
		return err
	}
	if joined := scopeOn(ctx, s.db); joined != nil && s.propagation == required {
		if s.sqlOptions != nil && *s.sqlOptions != joined.sqlOptions {
			return fmt.Errorf("cannot join with %+v a database transaction that was begun with %+v", *s.sqlOptions, joined.sqlOptions)
		}
		sc.host = joined
		return nil
	}
	if sc.db = s.db; s.sqlOptions != nil {
		sc.sqlOptions = *s.sqlOptions
	}
	if sc.sql, err = s.db.BeginTx(ctx, s.sqlOptions); err != nil {
		return fmt.Errorf("begin a database transaction: %w", err)
	}
	return nil
}

// obstacle returns why the transaction cannot commit, as far as is known without asking.
func (sc *scope) obstacle(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("%w: %w", jms.ErrRolledBack, err)
	}
	return sc.tx.Err()
}

func (sc *scope) commit(ctx context.Context) error {
	if sc.sql != nil && sc.tx.Sends() > 0 { // an outage that is known must not end in a partial commit
		if _, err := sc.conn.Capabilities(ctx); err != nil {
			return sc.tx.Explain(fmt.Errorf("%w: %w", jms.ErrRolledBack, err))
		}
	}
	if err := sc.obstacle(ctx); err != nil {
		return sc.tx.Explain(err)
	}
	if sc.sql != nil {
		if err := sc.sql.Commit(); err != nil {
			return fmt.Errorf("commit the database transaction: %w", err)
		}
		sc.tx.SetPartial()
		sc.mu.Lock()
		hooks := sc.afterSQL
		sc.mu.Unlock()
		for _, hook := range hooks {
			hook()
		}
	}
	if !sc.owner {
		return nil
	}
	if sc.tx.Partial() { // too late to give up; the connection's send timeout still applies
		ctx = context.WithoutCancel(ctx)
	}
	return sc.tx.Explain(sc.tx.Commit(ctx))
}

// abandon rolls back what has not ended, unless cause is nil.
func (sc *scope) abandon(ctx context.Context, cause error) {
	if cause == nil {
		return
	}
	if sc.sql != nil {
		_ = sc.sql.Rollback() // if it fails, database/sql discards the connection, to the same effect
	}
	if sc.host != nil {
		sc.host.tx.SetRollbackOnly(cause)
	}
	if sc.owner {
		sc.tx.Rollback(context.WithoutCancel(ctx), cause)
	} else {
		sc.tx.SetRollbackOnly(cause)
	}
}
