package storetest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/dedupe"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/outbox"
	"github.com/gojms/gojms/template"
	"github.com/gojms/gojms/txmanager"
)

// DedupeSQL tests the SQL store on a database.
func DedupeSQL(t *testing.T, db *sql.DB) {
	anyStore(t, db, func(_ *testing.T, r *rig) dedupe.Store { return r.sqlStore(unique()) })
	for name, test := range map[string]func(*rig){
		"work, mark and outbox commit together": oneTransaction,
		"direct sends are refused":              directSendsAreRefused,
		"the mark joins an outer transaction":   markJoinsOuterTransaction,
		"expired marks are deleted":             expiredMarksAreDeleted,
		"tables are checked":                    tablesAreChecked,
		"services can start together":           startTogether,
	} {
		t.Run(name, func(t *testing.T) { test(newRig(t, db)) })
	}
}

func (r *rig) sqlStore(table string) *dedupe.SQL {
	store, err := dedupe.NewSQL(r.ctx, r.manager, dedupe.Table(table))
	require.NoError(r, err)
	return store
}

func oneTransaction(r *rig) {
	bookings := unique()
	r.exec("CREATE TABLE " + bookings + " (n INTEGER)")
	box, store := r.outbox(unique()), r.sqlStore(unique())
	r.publish(in, "a")
	// The first attempt fails after its work. The second commits in the database and not at the broker.
	dropped := r.broker.DropNextCommit(!mqtest.Applied)
	var calls record
	r.ready(listener.Handle(r.container(), in, func(ctx context.Context, value string) error {
		_, err := r.manager.SQL(ctx).ExecContext(ctx, "INSERT INTO "+bookings+" VALUES (1)")
		if err = errors.Join(err, box.Send(ctx, out, value), calls.handle(ctx, value)); len(calls.seen()) == 1 {
			return errors.New("failed")
		}
		return err
	}, listener.Transacted(), dedupe.Use(store)))
	r.receive(dropped)
	r.settled(in)
	require.NoError(r, box.Drain(r.ctx))

	assert.Len(r, calls.seen(), 2)
	assert.Equal(r, 1, r.count(bookings))
	assert.Equal(r, []string{"a"}, r.texts(r.broker.Peek(out, -1)))
}

func directSendsAreRefused(r *rig) {
	marks := unique()
	store := r.sqlStore(marks)
	temp, err := r.conn.TempQueue(r.ctx)
	require.NoError(r, err)
	for i, mode := range []listener.Option{listener.Options(), listener.Transacted(), r.manager.Transacted()} {
		failures := make(chan error, 3)
		c := r.container(mode, dedupe.Use(store), listener.Redelivery(jms.RedeliveryPolicy{MaxDeliveries: 1}),
			listener.OnError(func(_ context.Context, _ *jms.Message, err error) { failures <- err }))
		sender, replier := jms.Queue(fmt.Sprint("sender", i)), jms.Queue(fmt.Sprint("replier", i))
		r.ready(listener.Handle(c, sender, func(ctx context.Context, value string) error { return r.template.Send(ctx, out, value) }))
		r.ready(listener.HandleRequest(c, replier, func(_ context.Context, value string) (string, error) { return value, nil },
			listener.ReplyTo(out)))
		r.publish(sender, "a")
		r.publish(replier, "b")
		require.NoError(r, r.template.Send(r.ctx, replier, "c", template.ReplyTo(temp)))
		for range r.take(jms.DefaultDeadLetterQueue(), 3) {
			assert.ErrorIs(r, r.receive(failures), dedupe.ErrDirectSend)
		}
	}
	assert.Zero(r, r.broker.Depth(out))
	assert.Zero(r, r.count(marks))
}

func markJoinsOuterTransaction(r *rig) {
	marks := unique()
	store, err := dedupe.NewSQL(r.ctx, txmanager.New(r.conn, txmanager.WithDB(r.db), txmanager.NotSupported()), dedupe.Table(marks))
	require.NoError(r, err)
	failAfter := func(next listener.Handler) listener.Handler {
		return func(ctx context.Context, d listener.Delivery) error {
			assert.NoError(r, next(ctx, d))
			return listener.Permanent(errors.New("dead"))
		}
	}
	r.ready(listener.Handle(r.container(), in, new(record).handle, r.manager.Transacted(), listener.Use(failAfter), dedupe.Use(store)))
	r.publish(in, "a")
	r.take(jms.DefaultDeadLetterQueue(), 1)
	assert.Zero(r, r.count(marks))
}

func expiredMarksAreDeleted(r *rig) {
	marks := unique()
	store := r.sqlStore(marks)
	require.NoError(r, r.manager.Do(r.ctx, func(ctx context.Context) error {
		_, err := store.Claim(ctx, "kept", time.Hour)
		for i := 0; i < 1200 && err == nil; i++ {
			_, err = store.Claim(ctx, fmt.Sprint(i), -time.Hour)
		}
		return err
	}))
	var handled record
	r.ready(listener.Handle(r.container(), in, handled.handle, dedupe.Use(r.sqlStore(marks))))
	r.publish(in, "a")
	r.settled(in)
	assert.Equal(r, 702, r.count(marks), "a message deletes some")
	require.NoError(r, store.Purge(r.ctx))
	assert.Equal(r, 2, r.count(marks))
}

func tablesAreChecked(r *rig) {
	open := func(table string) error {
		_, err := dedupe.NewSQL(r.ctx, r.manager, dedupe.Table(table))
		return err
	}
	for _, name := range []string{"", "a; DROP TABLE b", `a"`, "a`", "a b", "a.b.c", "a\n"} {
		assert.ErrorContains(r, open(name), "table name", name)
	}
	assert.NoError(r, open("order"), "a reserved word")

	foreign, later := unique(), unique()
	r.exec("CREATE TABLE " + foreign + " (n INTEGER)")
	assert.ErrorContains(r, open(foreign), "not laid out as dedupe/1")
	r.sqlStore(later)
	_, err := outbox.New(r.ctx, r.manager, r.template, outbox.Table(later))
	assert.ErrorContains(r, err, `its format is "dedupe/1", and this release reads "outbox/1"`)
	r.exec("UPDATE " + later + "_meta SET format = 'dedupe/2'")
	assert.ErrorContains(r, open(later), `its format is "dedupe/2"`)
}

func startTogether(r *rig) {
	table := unique()
	var wg sync.WaitGroup
	for range 6 {
		wg.Go(func() {
			_, err := dedupe.NewSQL(r.ctx, r.manager, dedupe.Table(table))
			assert.NoError(r, err)
		})
	}
	wg.Wait()
	assert.Equal(r, 1, r.count(table+"_meta"))
}
