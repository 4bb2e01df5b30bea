package dedupe_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	_ "modernc.org/sqlite"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/dedupe"
	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/internal/storetest"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/txmanager"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func sqlite(t *testing.T, options string) *sql.DB {
	return storetest.OpenDB(t, "sqlite", filepath.Join(t.TempDir(), "test.db")+options)
}

func TestMemory(t *testing.T) {
	storetest.Dedupe(t, func(*testing.T) dedupe.Store { return dedupe.NewMemory() })
}

func TestSQLite(t *testing.T) { storetest.DedupeSQL(t, sqlite(t, storetest.SQLiteOptions)) }

func TestSQLiteOnOneConnection(t *testing.T) {
	db := sqlite(t, "?_pragma=synchronous(off)")
	_, err := dedupe.NewSQL(t.Context(), txmanager.New(nil, txmanager.WithDB(db)))
	require.ErrorContains(t, err, "busy_timeout")
	db.SetMaxOpenConns(1)
	storetest.DedupeSQL(t, db)
}

// The digests are SHA-256 of the texts in the comments.
func TestMarksOfTheFirstFormatStillCount(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	db := sqlite(t, storetest.SQLiteOptions)
	_, err := db.ExecContext(ctx, `
		CREATE TABLE gojms_dedupe (digest VARCHAR(64) PRIMARY KEY, expires_at BIGINT NOT NULL);
		CREATE TABLE gojms_dedupe_meta (id INTEGER PRIMARY KEY, format VARCHAR(32) NOT NULL);
		INSERT INTO gojms_dedupe_meta VALUES (1, 'dedupe/1');
		INSERT INTO gojms_dedupe VALUES
			('b029015b1d08cf0192d2ed040f3b0bd4a3beb996d694a1ad1bb8bb599b750519', 1e15), -- 29:11:destination9:queue://a0:0:17:9:queue://a4:ID:1
			('93c094b73c78f4a1abfe8d590f329a566a26e1fe3a3f34d873b5c8bae7e763e5', 1e15), -- 12:4:name4:book17:9:queue://b4:ID:1
			('aa86fbfe888a4fa03f8bce43c1288c35f6db2b57a5c4f28808bf2000bacc81df', 1e15)  -- 31:7:durable9:topic://c0:2:me3:sub1:7`)
	require.NoError(t, err)
	broker := mqtest.Start(t)
	conn, err := gojms.Connect(ctx, broker.URL(), gojms.WithClientID("me"))
	require.NoError(t, err)
	defer conn.Close(ctx)
	store, err := dedupe.NewSQL(ctx, txmanager.New(conn, txmanager.WithDB(db)))
	require.NoError(t, err)

	c := listener.New(conn)
	fail := func(context.Context, string) error { return listener.Permanent(assert.AnError) }
	listener.Handle(c, jms.Queue("a"), fail, dedupe.Use(store))
	listener.Handle(c, jms.Queue("b"), fail, dedupe.Use(store), listener.Name("book"))
	skipped := make(chan struct{})
	listener.Handle(c, jms.Topic("c"), fail, listener.Durable("sub"),
		dedupe.Use(store, dedupe.KeyProperty("n"), dedupe.OnDuplicate(func(context.Context, *jms.Message) { close(skipped) })))
	require.NoError(t, c.Start(ctx))
	defer c.Stop(ctx) //nolint:errcheck // the test has its result by then
	msg := jms.NewTextMessage("")
	msg.SetID("ID:1")
	for _, queue := range []jms.Destination{jms.Queue("a"), jms.Queue("b")} {
		require.NoError(t, conn.Send(ctx, queue, msg))
		require.NoError(t, broker.WaitDepth(ctx, queue, 0))
	}
	require.NoError(t, msg.SetProperty("n", 7))
	require.NoError(t, conn.Send(ctx, jms.Topic("c"), msg))
	select {
	case <-skipped:
	case <-ctx.Done():
		t.Error("the durable subscription's mark was forgotten")
	}
	assert.Empty(t, broker.DeadLetters())
}

func TestEachClientsDurableSubscriptionHasItsOwnMarks(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, _ *jms.Connection) {
		store, news := dedupe.NewMemory(), jms.Topic("news")
		var calls atomic.Int32
		for _, client := range []string{"billing", "shipping"} {
			c := listener.New(bubble.Connect(t, b, gojms.WithClientID(client)), dedupe.Use(store))
			listener.Handle(c, news, func(context.Context, string) error { calls.Add(1); return nil }, listener.Durable("news"))
			require.NoError(t, c.Start(t.Context()))
			defer func() { assert.NoError(t, c.Stop(t.Context())) }()
		}
		bubble.Publish(t, b, news, "a")
		synctest.Wait()
		assert.EqualValues(t, 2, calls.Load())
	})
}

func TestWaitForAClaimEndsWithItsContext(t *testing.T) {
	store := dedupe.NewMemory()
	_, err := store.Claim(t.Context(), "a", time.Hour)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = store.Claim(ctx, "a", time.Hour)
	assert.ErrorIs(t, err, context.Canceled)
}
