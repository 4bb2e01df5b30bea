package txmanager_test

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/txmanager"
)

// ledger is a manager with a database, in which a row that names a parent fails only at the commit.
type ledger struct {
	*txmanager.Manager
	t *testing.T
}

func newLedger(t *testing.T, conn *jms.Connection) ledger {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(t.TempDir(), "db")+"?_pragma=foreign_keys(1)&_pragma=synchronous(0)")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	_, err = db.Exec(`CREATE TABLE entries (id INTEGER PRIMARY KEY, parent REFERENCES entries DEFERRABLE INITIALLY DEFERRED)`)
	require.NoError(t, err)
	return ledger{txmanager.New(conn, txmanager.WithDB(db)), t}
}

// book adds a row and sends a message.
func (l ledger) book(ctx context.Context) error {
	_, err := l.SQL(ctx).ExecContext(ctx, `INSERT INTO entries DEFAULT VALUES`)
	return sending(l.t, l.Connection(), "booked", err)(ctx)
}

func (l ledger) rows() (n int) {
	assert.NoError(l.t, l.DB().QueryRow(`SELECT count(*) FROM entries`).Scan(&n))
	return n
}

func TestTheDatabaseCommitsFirst(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		l, between := newLedger(t, conn), []int(nil)
		require.NoError(t, l.Do(t.Context(), func(ctx context.Context) error {
			return errors.Join(l.book(ctx), l.AfterDBCommit(ctx, func() { between = []int{l.rows(), len(bubble.Texts(t, b, out))} }))
		}))
		assert.Equal(t, []int{1, 0}, between)
		assert.Len(t, bubble.Texts(t, b, out), 1)
	})
}

func TestAFailureBeforeTheDatabaseCommitsUndoesBoth(t *testing.T) {
	for want, spoil := range map[string]func(context.Context, ledger, *mqtest.Broker) error{
		"boom":          func(context.Context, ledger, *mqtest.Broker) error { return errBoom },
		"rollback-only": func(ctx context.Context, l ledger, _ *mqtest.Broker) error { return l.SetRollbackOnly(ctx) },
		"commit the database": func(ctx context.Context, l ledger, _ *mqtest.Broker) error {
			_, err := l.SQL(ctx).ExecContext(ctx, `INSERT INTO entries (parent) VALUES (99)`)
			return err
		},
		"rolled back": func(ctx context.Context, _ ledger, b *mqtest.Broker) error {
			defer synctest.Wait()
			return b.Restart(ctx)
		},
	} {
		bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
			l := newLedger(t, conn)
			var log []string
			assert.ErrorContains(t, l.Do(t.Context(), func(ctx context.Context) error {
				return errors.Join(l.book(ctx), hooked(ctx, l.Manager, &log), spoil(ctx, l, b))
			}), want)
			assert.Zero(t, l.rows(), want)
			assert.Empty(t, bubble.Texts(t, b, out), want)
			assert.Equal(t, []string{"rollback", "ok=false"}, log, want)
		})
	}
}

func TestAKnownOutageKeepsTheDatabaseFromCommitting(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		l := newLedger(t, conn)
		require.NoError(t, b.Stop())
		synctest.Wait()
		assert.ErrorIs(t, l.Do(t.Context(), l.book), jms.ErrRolledBack)
		assert.Zero(t, l.rows())
	})
}

func TestABrokerFailureAfterTheDatabaseIsAPartialCommit(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		l := newLedger(t, conn)
		var log []string
		b.RefuseNextSend(out, "no room")
		err := l.Do(t.Context(), func(ctx context.Context) error { return errors.Join(l.book(ctx), hooked(ctx, l.Manager, &log)) })
		assert.ErrorIs(t, err, txmanager.ErrPartialCommit)
		assert.NotErrorIs(t, err, jms.ErrRolledBack)
		assert.ErrorAs(t, err, new(*jms.BrokerError))
		assert.Equal(t, []string{"ok=false"}, log)

		b.DropNextCommit(mqtest.Applied)
		err = txmanager.New(conn).Do(t.Context(), func(ctx context.Context) error { return l.Do(ctx, l.book) })
		assert.ErrorIs(t, err, txmanager.ErrPartialCommit, "though only an inner call had a database")
		assert.ErrorIs(t, err, jms.ErrOutcomeUnknown)
		assert.Equal(t, 2, l.rows())
	})
}

func TestTheDatabaseFollowsPropagation(t *testing.T) {
	bubble.Run(t, func(t *testing.T, _ *mqtest.Broker, conn *jms.Connection) {
		l, other := newLedger(t, conn), newLedger(t, conn)
		assert.Nil(t, l.SQL(t.Context()))
		require.NoError(t, l.Do(t.Context(), func(ctx context.Context) error {
			inside := func(m ledger, opts ...txmanager.Option) (tx *sql.Tx) {
				assert.NoError(t, m.Do(ctx, func(ctx context.Context) error { tx = l.SQL(ctx); return nil }, opts...))
				return tx
			}
			assert.Same(t, l.SQL(ctx), inside(l))
			assert.Same(t, l.SQL(ctx), inside(other))
			assert.NotSame(t, l.SQL(ctx), inside(l, txmanager.RequiresNew()))
			assert.Nil(t, inside(l, txmanager.NotSupported()))
			assert.Nil(t, other.SQL(ctx))
			return nil
		}))
	})
}

func TestOptionsThatCannotTakeEffectAreErrors(t *testing.T) {
	bubble.Run(t, func(t *testing.T, _ *mqtest.Broker, conn *jms.Connection) {
		ctx, l, bare := t.Context(), newLedger(t, conn), txmanager.New(conn)
		readOnly := txmanager.SQLOptions(sql.TxOptions{ReadOnly: true})
		assert.ErrorContains(t, bare.Do(ctx, l.book, readOnly), "needs WithDB")
		assert.ErrorContains(t, bare.Do(ctx, l.book, txmanager.WithDB(nil)), "is nil")
		assert.ErrorContains(t, l.Do(ctx, l.book, txmanager.Timeout(-1)), "negative")
		assert.ErrorContains(t, l.Do(ctx, func(ctx context.Context) error { return l.Do(ctx, l.book, readOnly) }), "cannot join")
	})
}

func TestInAListenerAFailureBetweenTheCommitsRepeatsTheInput(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		l, c := newLedger(t, conn), listener.New(conn)
		listener.Handle(c, in, func(ctx context.Context, _ string) error {
			if err := l.Do(ctx, l.book); err != nil || listener.Message(ctx).Attempt() > 1 {
				return err
			}
			return errBoom
		}, l.Transacted())
		bubble.Publish(t, b, in, "payment")
		b.RefuseNextSend(out, "no room")
		require.NoError(t, c.Start(t.Context()))

		for _, want := range [][2]int{{0, 0}, {1, 0}, {2, 1}} { // the handler fails, the broker refuses, all is well
			sent := len(bubble.Texts(t, b, out))
			assert.Equal(t, want, [2]int{l.rows(), sent})
			time.Sleep(time.Second)
		}
		require.NoError(t, c.Stop(t.Context()))
		assert.Empty(t, bubble.Texts(t, b, in))
	})
}

func TestAListenerThatCannotBeAtomicDoesNotStart(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		bubble.Publish(t, b, in, "payment")
		for want, opt := range map[string]listener.Option{
			"another connection": txmanager.New(bubble.Connect(t, b)).Transacted(),
			"RequiresNew":        txmanager.New(conn).Transacted(txmanager.RequiresNew()),
			"is nil":             txmanager.New(conn, txmanager.WithDB(nil)).Transacted(),
			"middleware is nil":  listener.Use(nil),
		} {
			c := listener.New(conn)
			listener.Handle(c, in, func(context.Context, string) error { return nil }, opt)
			assert.ErrorContains(t, c.Start(t.Context()), want)
			require.NoError(t, c.Stop(t.Context()))
		}
		assert.Equal(t, []string{"payment"}, bubble.Texts(t, b, in))
	})
}

func TestAFailureOnAnotherConnectionDoomsTheSharedDatabaseTransaction(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		l := newLedger(t, conn)
		other := ledger{txmanager.New(bubble.Connect(t, b), txmanager.WithDB(l.DB())), t}
		assert.ErrorIs(t, l.Do(t.Context(), func(ctx context.Context) error {
			assert.ErrorIs(t, other.Do(ctx, func(ctx context.Context) error { return errors.Join(other.book(ctx), errBoom) }), errBoom)
			return nil
		}), jms.ErrRolledBack)
		assert.Zero(t, l.rows())
	})
}

func TestAListenersHooksKnowThatTheDatabaseHasCommitted(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		l, c := newLedger(t, conn), listener.New(conn)
		var log []string
		listener.Handle(c, in, func(ctx context.Context, _ string) error {
			return errors.Join(hooked(ctx, l.Manager, &log), l.Do(ctx, l.book))
		}, listener.Transacted())
		bubble.Publish(t, b, in, "payment")
		b.RefuseNextSend(out, "no room")
		require.NoError(t, c.Start(t.Context()))
		synctest.Wait()
		require.NoError(t, c.Stop(t.Context()))
		assert.Equal(t, 1, l.rows())
		assert.Equal(t, []string{"ok=false"}, log, "no rollback hook")
	})
}
