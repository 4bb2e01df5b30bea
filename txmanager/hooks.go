package txmanager

import (
	"context"
	"errors"
	"runtime/debug"

	"github.com/gojms/gojms/jms"
)

// AfterCommit has fn called once the broker has committed the transaction in ctx.
func (m *Manager) AfterCommit(ctx context.Context, fn func(context.Context)) error {
	return m.AfterCompletion(ctx, func(ctx context.Context, outcome error) {
		if outcome == nil {
			fn(ctx)
		}
	})
}

// AfterDBCommit has fn called as soon as the transaction that ctx carries on m's database has
// committed, which is before the broker's does. fn should be quick.
func (m *Manager) AfterDBCommit(ctx context.Context, fn func()) error {
	sc := scopeOn(ctx, m.defaults.db)
	if sc == nil {
		return ErrNoTransaction
	}
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.afterSQL = append(sc.afterSQL, func() {
		defer m.survive(ctx)
		fn()
	})
	return nil
}

// AfterRollback has fn called if nothing of the transaction in ctx took effect. So it is not called
// if the outcome is unknown, or if a database has committed. An error from the database's commit
// counts as a rollback, since database/sql does not say more.
func (m *Manager) AfterRollback(ctx context.Context, fn func(context.Context)) error {
	return m.AfterCompletion(ctx, func(ctx context.Context, outcome error) {
		if errors.Is(outcome, jms.ErrRolledBack) {
			fn(ctx)
		}
	})
}

// AfterCompletion has fn called when the transaction in ctx has ended, with nil or an error that
// matches [jms.ErrRolledBack], [jms.ErrOutcomeUnknown] or [ErrPartialCommit].
//
// Hooks run in the order in which they were added, before Do returns or the listener's worker goes
// on. Their context has the values of ctx, but neither its deadline nor its transaction. One that
// panics is logged, and changes no outcome.
func (m *Manager) AfterCompletion(ctx context.Context, fn func(ctx context.Context, outcome error)) error {
	tx := m.conn.Tx(ctx)
	if tx == nil {
		return ErrNoTransaction
	}
	if err := tx.Err(); errors.Is(err, jms.ErrClosed) && !errors.Is(err, jms.ErrRolledBack) {
		return err
	}
	tx.OnEnd(func(outcome error) {
		defer m.survive(ctx)
		fn(context.WithoutCancel(m.conn.WithoutTx(ctx)), tx.Explain(outcome))
	})
	return nil
}

// survive, when deferred, logs a hook's panic and ends it.
func (m *Manager) survive(ctx context.Context) {
	if v := recover(); v != nil {
		m.conn.Logger().ErrorContext(ctx, "gojms: a transaction hook panicked", "panic", v, "stack", string(debug.Stack()))
	}
}
