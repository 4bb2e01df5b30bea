// Package storetest holds the tests that every store of package dedupe, and package outbox on every
// database, must pass.
package storetest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
	"github.com/gojms/gojms/txmanager"
)

// SQLiteOptions follow a file's name, for the driver modernc.org/sqlite.
const SQLiteOptions = "?_pragma=busy_timeout(60000)&_pragma=journal_mode(wal)&_pragma=synchronous(off)&_txlock=immediate"

// OpenDB opens a database, which the test's cleanup closes.
func OpenDB(tb testing.TB, driver, source string) *sql.DB {
	tb.Helper()
	db, err := sql.Open(driver, source)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, db.Close()) })
	return db
}

var in, out = jms.Queue("in"), jms.Queue("out")

// rig is one test's broker, and a service's view of it.
type rig struct {
	testing.TB
	ctx      context.Context // its deadline matters only if the test fails
	broker   *mqtest.Broker
	conn     *jms.Connection
	template *template.Template
	manager  *txmanager.Manager
	db       *sql.DB // may be nil
}

func newRig(tb testing.TB, db *sql.DB, opts ...mqtest.Option) *rig {
	ctx, cancel := context.WithTimeout(tb.Context(), 2*time.Minute)
	tb.Cleanup(cancel)
	return (&rig{TB: tb, ctx: ctx, broker: mqtest.Start(tb, opts...), db: db}).another("")
}

// another returns the rig of a second service, whose URL ends in query.
func (r *rig) another(query string) *rig {
	conn, err := gojms.Connect(r.ctx, r.broker.URL()+query, gojms.WithLogger(slog.New(slog.DiscardHandler)),
		gojms.WithRedelivery(jms.RedeliveryPolicy{Delay: jms.NoDelay}))
	require.NoError(r, err)
	r.Cleanup(func() { assert.NoError(r, conn.Close(context.WithoutCancel(r.ctx))) })
	r = new(*r)
	r.conn, r.template, r.manager = conn, template.New(conn), txmanager.New(conn)
	if r.db != nil {
		r.manager = txmanager.New(conn, txmanager.WithDB(r.db))
	}
	return r
}

// container returns a container that is running, so that each listener needs only [rig.ready].
func (r *rig) container(opts ...listener.Option) *listener.Container {
	c := listener.New(r.conn, opts...)
	require.NoError(r, c.Start(r.ctx))
	r.Cleanup(func() { assert.NoError(r, c.Stop(context.WithoutCancel(r.ctx))) })
	return c
}

func (r *rig) ready(l *listener.Listener) { require.NoError(r, l.Ready(r.ctx)) }

// publish sends a text message for each id, whose text is that id.
func (r *rig) publish(dest jms.Destination, ids ...string) {
	msgs := make([]*jms.Message, len(ids))
	for i, id := range ids {
		msgs[i] = jms.NewTextMessage(id)
		msgs[i].SetID(id)
	}
	require.NoError(r, r.conn.SendBatch(r.ctx, dest, msgs))
}

// settled waits until every message of a queue is acknowledged.
func (r *rig) settled(queue jms.Destination) { require.NoError(r, r.broker.WaitDepth(r.ctx, queue, 0)) }

func (r *rig) take(queue jms.Destination, n int) []*jms.Message {
	msgs, err := r.broker.Take(r.ctx, queue, n)
	require.NoError(r, err)
	return msgs
}

func (r *rig) texts(msgs []*jms.Message) (texts []string) {
	for _, msg := range msgs {
		text, err := msg.Text()
		require.NoError(r, err)
		texts = append(texts, text)
	}
	return texts
}

func (r *rig) exec(statement string) {
	_, err := r.db.ExecContext(r.ctx, statement)
	require.NoError(r, err)
}

func (r *rig) count(table string) (n int) {
	require.NoError(r, r.db.QueryRowContext(r.ctx, "SELECT COUNT(*) FROM "+table).Scan(&n))
	return n
}

// eventually waits for what only the passing of time brings about.
func (r *rig) eventually(condition func() bool) {
	for !condition() {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-r.ctx.Done():
			require.FailNow(r, "the condition never held")
		}
	}
}

func (r *rig) receive[T any](ch <-chan T) (v T) {
	select {
	case v = <-ch:
	case <-r.ctx.Done():
		require.FailNow(r, "nothing arrived")
	}
	return v
}

// unique returns a name that no other table has.
func unique() string { return "t_" + strings.ToLower(rand.Text()[:10]) }
