package storetest

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/outbox"
	"github.com/gojms/gojms/template"
	"github.com/gojms/gojms/txmanager"
)

var (
	// A small queue holds back its senders when it is full, and a strict one refuses them.
	small, strict = jms.Queue("small"), jms.Queue("strict")
	quickly       = outbox.Poll(10 * time.Millisecond)
)

// Outbox tests package outbox on a database.
func Outbox(t *testing.T, db *sql.DB) {
	for name, test := range map[string]func(*rig){
		"only what commits is relayed":          onlyCommitsAreRelayed,
		"messages arrive as if sent directly":   messagesArePreserved,
		"a bad message is refused when stored":  badMessagesAreRefused,
		"several relays keep order":             severalRelays,
		"a repeat has the same id":              repeatsKeepTheirID,
		"an outage loses nothing":               outage,
		"a dead relay's lease lapses":           leaseLapses,
		"a refused message is parked":           refusedMessageIsParked,
		"a failure holds back its destination":  failureHoldsBackItsDestination,
		"a full queue holds back no other":      fullQueue,
		"a full queue does not use up attempts": fullQueueThatRefuses,
	} {
		t.Run(name, func(t *testing.T) {
			test(newRig(t, db, mqtest.WithPolicy(small, mqtest.Policy{MemoryLimit: 1}),
				mqtest.WithPolicy(strict, mqtest.Policy{MemoryLimit: 1, FailWhenFull: true})))
		})
	}
}

// OutboxLateCommit tests package outbox on a database that can have several writers at once.
func OutboxLateCommit(t *testing.T, db *sql.DB) {
	r := newRig(t, db)
	box := r.outbox(unique(), outbox.Poll(time.Hour))
	late, err := db.BeginTx(r.ctx, nil)
	require.NoError(t, err)
	defer late.Rollback() //nolint:errcheck // it has committed, unless the test has failed
	require.NoError(t, box.SendTx(r.ctx, late, out, "late"))
	for _, n := range []int{20, 1, 1100} { // a database plans by the number of rows
		r.store(box, out, numbers(0, n)...)
		require.NoError(t, box.Drain(r.ctx), "the open transaction is not in the way")
		assert.Equal(t, numbers(0, n), r.texts(r.take(out, n)))
	}

	r.relay(box)
	require.NoError(t, late.Commit())
	box.Wake()
	assert.Equal(t, []string{"late"}, r.texts(r.take(out, 1)))
}

// BenchmarkRelay measures relaying a backlog of 1 KiB messages to mqtest.
func BenchmarkRelay(b *testing.B, db *sql.DB) {
	r := newRig(b, db)
	box := r.outbox(unique())
	values := make([]string, b.N)
	for i := range values {
		values[i] = strings.Repeat("x", 1024)
	}
	r.store(box, out, values...)
	b.ReportAllocs()
	b.ResetTimer()
	require.NoError(b, box.Drain(r.ctx))
	b.StopTimer()
	require.Equal(b, b.N, r.broker.Depth(out))
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "msg/s")
}

func (r *rig) outbox(table string, opts ...outbox.Option) *outbox.Outbox {
	strictly := outbox.OnError(func(err error) { assert.NoError(r, err) })
	box, err := outbox.New(r.ctx, r.manager, r.template, append([]outbox.Option{outbox.Table(table), strictly}, opts...)...)
	require.NoError(r, err)
	return box
}

// relay runs a relay until the test ends.
func (r *rig) relay(box *outbox.Outbox) {
	ctx, cancel := context.WithCancel(r.ctx)
	var wg sync.WaitGroup
	wg.Go(func() { assert.NoError(r, box.Run(ctx)) })
	r.Cleanup(func() {
		cancel()
		wg.Wait()
	})
}

// store commits text messages in one transaction.
func (r *rig) store(box *outbox.Outbox, dest jms.Destination, values ...string) {
	assert.NoError(r, r.manager.Do(r.ctx, func(ctx context.Context) error {
		for _, value := range values {
			if err := box.Send(ctx, dest, value); err != nil {
				return err
			}
		}
		return nil
	}))
}

func numbers(from, to int) (texts []string) {
	for i := from; i < to; i++ {
		texts = append(texts, fmt.Sprint(i))
	}
	return texts
}

func onlyCommitsAreRelayed(r *rig) {
	box := r.outbox(unique(), outbox.Poll(time.Hour)) // so only the commit can wake it
	r.relay(box)
	failed := errors.New("failed")
	for _, value := range numbers(0, 5) {
		require.ErrorIs(r, r.manager.Do(r.ctx, func(ctx context.Context) error {
			require.NoError(r, box.Send(ctx, out, "rolled back"))
			return failed
		}), failed)
		r.store(box, out, value)
		assert.Equal(r, []string{value}, r.texts(r.take(out, 1)))
	}
}

func messagesArePreserved(r *rig) {
	plain := map[string]any{
		"null": nil, "bool": true, "byte": int8(-1), "short": int16(2), "int": int32(3), "long": int64(math.MaxInt64), "float": float32(0.1),
		"double": math.Inf(-1), "char": jms.Char(0xD800), "string": "a\x00é😀", "bytes": []byte{0, 255}, "unsigned": uint8(200),
	}
	nested := map[string]any{"list": []any{int8(1), []string{"a"}, map[string]any{}}, "map": plain, "long": strings.Repeat("😀", 1<<15)}
	options := []template.SendOption{
		template.Priority(0), template.NonPersistent(), template.CorrelationID("c"), template.Type("t"), template.Group("g"),
		template.Property("JMSXGroupSeq", 3), template.ReplyTo(jms.Topic("replies")), template.Property("nested", nested),
	}
	for name, value := range plain {
		options = append(options, template.Property(name, value))
	}
	r.template = template.New(r.conn, template.Property("default", "d"))
	box := r.outbox(unique())
	send := func(value any, opts ...template.SendOption) *jms.Message {
		require.NoError(r, r.manager.Do(r.ctx, func(ctx context.Context) error { return box.Send(ctx, out, value, opts...) }))
		require.NoError(r, box.Drain(r.ctx))
		return r.take(out, 1)[0]
	}
	contents := func(msg *jms.Message) jms.Envelope {
		e, err := msg.Envelope()
		require.NoError(r, err)
		e.ID, e.Timestamp, e.Sequence = "", time.Time{}, 0
		return e
	}
	for i, value := range []any{
		"", "a\x00é😀",
		[]byte{},
		bytes.Repeat([]byte{0, '\'', 255}, 1<<19), nested,
		map[string]any{},
		struct{ N int }{1},
		jms.NewEmptyMessage(), jms.NewObjectMessage([]byte{0xAC, 0xED}), jms.NewStreamMessage(1, "a", nil, []byte{1}), jms.NewStreamMessage(),
	} {
		for _, opts := range [][]template.SendOption{nil, options} {
			require.NoError(r, r.template.Send(r.ctx, out, value, opts...))
			direct := contents(r.take(out, 1)[0])
			assert.True(r, assert.ObjectsAreEqual(direct, contents(send(value, opts...))), "value %d with %d options", i, len(opts))
		}
	}

	chosen := jms.NewTextMessage("a")
	chosen.SetID("ID:mine")
	received := send(chosen, template.TTL(time.Hour))
	assert.Equal(r, "ID:mine", received.ID())
	assert.WithinDuration(r, time.Now().Add(time.Hour), received.Expiration(), 2*time.Minute)

	require.NoError(r, r.manager.Do(r.ctx, func(ctx context.Context) error {
		return errors.Join(box.Send(ctx, out, "before"), box.Send(ctx, out, "later", template.Delay(time.Hour)), box.Send(ctx, out, "after"))
	}))
	require.NoError(r, box.Drain(r.ctx))
	assert.Equal(r, []string{"before", "after"}, r.texts(r.broker.Peek(out, -1)))
	assert.Len(r, r.broker.Snapshot().Jobs, 1)
}

func badMessagesAreRefused(r *rig) {
	table := unique()
	box := r.outbox(table)
	assert.ErrorIs(r, box.Send(r.ctx, out, "a"), txmanager.ErrNoTransaction)
	require.NoError(r, r.manager.Do(r.ctx, func(ctx context.Context) error {
		for want, err := range map[string]error{
			"no destination": box.Send(ctx, jms.Destination{}, "a"),
			"UTF-8":          box.Send(ctx, out, "\xff"),
			"priority 10":    box.Send(ctx, out, "a", template.Priority(10)),
			"chan":           box.Send(ctx, out, make(chan int)),
		} {
			assert.ErrorContains(r, err, want)
			assert.ErrorIs(r, err, jms.ErrNotSent)
		}
		return nil
	}))
	assert.Zero(r, r.count(table))
}
