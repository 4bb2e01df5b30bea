package storetest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/dedupe"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

// Dedupe tests a store that is not in SQL. Open returns an empty one.
func Dedupe(t *testing.T, open func(*testing.T) dedupe.Store) {
	anyStore(t, nil, func(t *testing.T, _ *rig) dedupe.Store { return open(t) })
	for _, mode := range []jms.AckMode{jms.AutoAck, jms.Transacted} {
		t.Run("the mark waits for the sends, "+mode.String(), func(t *testing.T) { markWaitsForSends(newRig(t, nil), open(t), mode) })
	}
}

func anyStore(t *testing.T, db *sql.DB, open func(*testing.T, *rig) dedupe.Store) {
	for name, test := range map[string]func(*rig, dedupe.Store){
		"copies are skipped in every mode":    copiesAreSkipped,
		"what could lose messages is refused": refusedAtStart,
		"a failure leaves no mark":            failureLeavesNoMark,
		"concurrent copies are handled once":  concurrentCopies,
		"a waiting copy takes over":           waitingCopyTakesOver,
		"marks belong to their listener":      scopes,
		"keys stay text":                      keysStayText,
		"marks expire":                        marksExpire,
		"a batch loses only what is repeated": batches,
		"another connection's sends are kept": foreignSendsAreKept,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, db)
			test(r, open(t, r))
		})
	}
}

// record is a handler that remembers its values.
type record struct {
	mu     sync.Mutex
	values []string
}

func (r *record) handle(_ context.Context, value string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.values = append(r.values, value)
	return nil
}

func (r *record) seen() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.values)
}

func copiesAreSkipped(r *rig, store dedupe.Store) {
	for _, mode := range []jms.AckMode{jms.AutoAck, jms.DupsOKAck, jms.Transacted} {
		var handled, skipped record
		queue := jms.Queue(mode.String())
		r.ready(listener.Handle(r.container(), queue, handled.handle, listener.AckMode(mode), dedupe.Use(store, dedupe.OnDuplicate(func(ctx context.Context, msg *jms.Message) {
			_ = skipped.handle(ctx, msg.ID())
		}))))
		r.publish(queue, "a", "b", "a", "c", "b")
		r.settled(queue)
		assert.Equal(r, []string{"a", "b", "c"}, handled.seen(), mode)
		assert.Equal(r, []string{"ID:a", "ID:b"}, skipped.seen(), mode)
	}
	assert.Empty(r, r.broker.DeadLetters())
}

func refusedAtStart(r *rig, store dedupe.Store) {
	r.publish(in, "a")
	for want, opt := range map[string]listener.Option{
		jms.ClientAck.String():     listener.Options(dedupe.Use(store), listener.AckMode(jms.ClientAck)),
		jms.IndividualAck.String(): listener.Options(dedupe.Use(store), listener.AckMode(jms.IndividualAck)),
		"expiry":                   dedupe.Use(store, dedupe.Expiry(0)),
		"is nil":                   dedupe.Use((*dedupe.SQL)(nil)),
	} {
		assert.ErrorContains(r, listener.Handle(r.container(), in, new(record).handle, opt).Ready(r.ctx), want)
	}
	assert.Equal(r, 1, r.broker.Depth(in))
}

func failureLeavesNoMark(r *rig, store dedupe.Store) {
	for _, mode := range []jms.AckMode{jms.AutoAck, jms.Transacted} {
		var calls atomic.Int32
		queue := jms.Queue(mode.String())
		r.ready(listener.Handle(r.container(), queue, func(ctx context.Context, _ string) error {
			switch calls.Add(1) {
			case 1:
				return errors.New("failed")
			case 2:
				panic("crashed")
			case 3:
				return r.manager.SetRollbackOnly(ctx)
			case 4:
				return listener.Permanent(errors.New("dead"))
			}
			return nil
		}, listener.AckMode(mode), dedupe.Use(store)))
		r.publish(queue, "a")
		r.take(jms.DefaultDeadLetterQueue(), 1)
		r.publish(queue, "a", "a")
		r.settled(queue)
		assert.EqualValues(r, 5, calls.Load(), mode)
	}
}

func concurrentCopies(r *rig, store dedupe.Store) {
	var handled record
	r.ready(listener.Handle(r.container(), in, handled.handle, listener.Concurrency(8, 8), dedupe.Use(store)))
	var ids, copies []string
	for i := range 25 {
		ids = append(ids, fmt.Sprint(i))
		copies = append(copies, slices.Repeat(ids[i:], 8)...)
	}
	r.publish(in, copies...)
	r.settled(in)
	assert.ElementsMatch(r, ids, handled.seen())
	assert.Empty(r, r.broker.DeadLetters())
}

// A copy that was skipped while the first was still running would be lost if that one failed.
func waitingCopyTakesOver(r *rig, store dedupe.Store) {
	var calls, entered atomic.Int32
	both := make(chan struct{})
	count := func(next listener.Handler) listener.Handler {
		return func(ctx context.Context, d listener.Delivery) error {
			if entered.Add(1) == 2 {
				close(both)
			}
			return next(ctx, d)
		}
	}
	r.ready(listener.Handle(r.container(), in, func(context.Context, string) error {
		if calls.Add(1) > 1 {
			return nil
		}
		select {
		case <-both:
		case <-r.ctx.Done():
		}
		return listener.Permanent(errors.New("dead"))
	}, listener.Concurrency(2, 2), listener.Prefetch(2), listener.Use(count), dedupe.Use(store)))
	r.publish(in, "a", "a")
	r.settled(in)
	assert.EqualValues(r, 2, calls.Load())
	assert.Len(r, r.broker.DeadLetters(), 1)
}

func scopes(r *rig, store dedupe.Store) {
	var unnamed [2]record
	var named, replicas record
	topic := jms.Topic("news")
	c := r.container(dedupe.Use(store))
	all := []*listener.Listener{
		listener.Handle(c, topic, unnamed[0].handle),
		listener.Handle(c, topic, unnamed[1].handle),
		listener.Handle(c, topic, named.handle, listener.Name("audit")),
		listener.Handle(c, topic, replicas.handle, listener.Name("mail")),
		listener.Handle(r.container(dedupe.Use(store)), topic, replicas.handle, listener.Name("mail")),
	}
	for _, l := range all {
		r.ready(l)
	}
	r.publish(topic, "a", "a")
	r.eventually(func() bool {
		return !slices.ContainsFunc(all, func(l *listener.Listener) bool { return l.Stats().Consumed < 2 })
	})
	for _, rec := range []*record{&unnamed[0], &unnamed[1], &named, &replicas} {
		assert.Equal(r, []string{"a"}, rec.seen())
	}
}

func keysStayText(r *rig, store dedupe.Store) {
	var handled record
	r.ready(listener.Handle(r.container(), in, handled.handle, dedupe.Use(store, dedupe.KeyProperty("key"))))
	long := strings.Repeat("k", 5000)
	keys := []string{"a", "A", "a ", "á", "a\x00", "'); DROP TABLE x; --", "?", "$1", "%", "😀", "😁", long + "1", long + "2"}
	for _, key := range slices.Concat(keys, keys, []string{""}) {
		require.NoError(r, r.template.Send(r.ctx, in, key, template.Property("key", key)))
	}
	require.NoError(r, r.template.Send(r.ctx, in, "no key"))
	dead := r.take(jms.DefaultDeadLetterQueue(), 2)
	r.settled(in)
	assert.Equal(r, keys, handled.seen())
	assert.Equal(r, []string{"", "no key"}, r.texts(dead))
	letter, _ := dead[1].DeadLetter()
	assert.Contains(r, letter.Cause, `no property "key"`)
}

func marksExpire(r *rig, store dedupe.Store) {
	const keep = 100 * time.Millisecond
	var handled record
	r.ready(listener.Handle(r.container(), in, handled.handle, dedupe.Use(store, dedupe.Expiry(keep))))
	began := time.Now()
	r.eventually(func() bool {
		r.publish(in, "a")
		r.settled(in)
		return len(handled.seen()) == 3
	})
	assert.Greater(r, time.Since(began), 2*keep-10*time.Millisecond)
}

func batches(r *rig, store dedupe.Store) {
	var handled record
	r.ready(listener.HandleBatch(r.container(), in, func(ctx context.Context, values []string) error {
		return handled.handle(ctx, strings.Join(values, ""))
	}, listener.Batch(3, time.Minute), dedupe.Use(store)))
	r.publish(in, "b", "a", "b", "a", "c", "d", "d", "c", "b")
	r.settled(in)
	assert.Equal(r, []string{"ba", "cd"}, handled.seen())
}

func foreignSendsAreKept(r *rig, store dedupe.Store) {
	far := newRig(r.TB, nil)
	inTx := listener.Use(far.manager.Middleware())
	forward := func(ctx context.Context, value string) error { return far.template.Send(ctx, out, value) }
	far.broker.RefuseNextSend(out, "not now")

	wrong := jms.Queue("wrong")
	r.ready(listener.Handle(r.container(), wrong, forward, inTx, dedupe.Use(store)))
	r.publish(wrong, "a")
	r.settled(wrong)
	require.Len(r, r.broker.DeadLetters(), 1)
	letter, _ := r.broker.DeadLetters()[0].DeadLetter()
	assert.Contains(r, letter.Cause, "put dedupe.Use before")

	r.ready(listener.Handle(r.container(), in, forward, dedupe.Use(store), inTx))
	r.publish(in, "b", "b")
	r.settled(in)
	assert.Equal(r, []string{"b"}, r.texts(far.broker.Peek(out, -1)))
}

func markWaitsForSends(r *rig, store dedupe.Store, mode jms.AckMode) {
	r.publish(in, "a", "a")
	dropped := r.broker.DropNextCommit(!mqtest.Applied)
	r.ready(listener.Handle(r.container(), in, func(ctx context.Context, value string) error {
		return r.template.SendAsync(ctx, out, value, nil)
	}, listener.AckMode(mode), dedupe.Use(store)))
	r.receive(dropped)
	r.settled(in)
	assert.Equal(r, []string{"a"}, r.texts(r.broker.Peek(out, -1)))
}
