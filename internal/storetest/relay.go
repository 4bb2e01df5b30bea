package storetest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/outbox"
)

// reports returns an option that keeps the first of a relay's errors.
func reports() (outbox.Option, <-chan error) {
	errs := make(chan error, 100)
	return outbox.OnError(func(err error) {
		select {
		case errs <- err:
		default:
		}
	}), errs
}

func (r *rig) failures(box *outbox.Outbox) []outbox.Failure {
	failures, err := box.Failures(r.ctx, 10)
	require.NoError(r, err)
	return failures
}

func severalRelays(r *rig) {
	const each = 600
	table := unique()
	var wg sync.WaitGroup
	var box *outbox.Outbox
	queues := []jms.Destination{jms.Queue("a"), jms.Queue("A"), jms.Queue("it's $1 é")}
	for _, queue := range queues {
		service := r.another("")
		own := service.outbox(table, quickly, outbox.Lease(time.Hour))
		service.relay(own)
		box = own
		wg.Go(func() {
			for values := range slices.Chunk(numbers(0, each), 50) {
				service.store(own, queue, values...)
			}
		})
	}
	wg.Wait()
	require.NoError(r, box.Drain(r.ctx))
	for _, queue := range queues {
		assert.Equal(r, numbers(0, each), r.texts(r.broker.Peek(queue, -1)))
	}
}

func repeatsKeepTheirID(r *rig) {
	table := unique()
	box := r.outbox(table)
	r.store(box, out, "a", "b")
	r.exec(fmt.Sprintf("CREATE TABLE %s_copy AS SELECT * FROM %[1]s", table))
	require.NoError(r, box.Drain(r.ctx))
	// This is how a relay leaves the table if it dies before it has deleted what it sent.
	r.exec(fmt.Sprintf("INSERT INTO %s (message_id, destination, message, stored_at) "+
		"SELECT message_id, destination, message, stored_at FROM %[1]s_copy ORDER BY seq", table))
	require.NoError(r, r.another("").outbox(table).Drain(r.ctx))

	msgs := r.take(out, 4)
	assert.Equal(r, []string{"a", "b", "a", "b"}, r.texts(msgs))
	assert.Equal(r, []string{msgs[0].ID(), msgs[1].ID()}, []string{msgs[2].ID(), msgs[3].ID()})
	assert.NotEqual(r, msgs[0].ID(), msgs[1].ID())
}

func outage(r *rig) {
	onError, _ := reports()
	box := r.outbox(unique(), quickly, onError, outbox.Retries(jms.RedeliveryPolicy{MaxDeliveries: 1}))
	r.relay(box)
	require.NoError(r, r.broker.Stop())
	r.store(box, out, numbers(0, 1500)...)
	stats, err := box.Stats(r.ctx)
	require.NoError(r, err)
	assert.Equal(r, 1500, stats.Pending)

	require.NoError(r, r.broker.Restart(r.ctx))
	require.NoError(r, box.Drain(r.ctx))
	assert.Equal(r, numbers(0, 1500), r.texts(r.broker.Peek(out, -1)))

	r.store(box, out, "a")
	require.NoError(r, box.Drain(r.ctx))
	closed := r.another("")
	require.NoError(r, closed.conn.Close(r.ctx))
	assert.ErrorIs(r, closed.outbox(unique()).Run(r.ctx), jms.ErrClosed)
}

func leaseLapses(r *rig) {
	table := unique()
	box := r.outbox(table, quickly)
	r.store(box, out, "a")
	until := time.Now().Add(300 * time.Millisecond).UnixMilli()
	r.exec(fmt.Sprintf("UPDATE %s_meta SET relay = 'dead', lease_until = %d", table, until))
	require.NoError(r, box.Drain(r.ctx))
	assert.GreaterOrEqual(r, r.take(out, 1)[0].Timestamp().UnixMilli(), until-2)
}

func refusedMessageIsParked(r *rig) {
	table := unique()
	onError, errs := reports()
	limited := r.another("?wireFormat.maxFrameSize=20000")
	box := limited.outbox(table, quickly, onError, outbox.Retries(jms.RedeliveryPolicy{MaxDeliveries: 2, Delay: jms.NoDelay}))
	large := strings.Repeat("x", 30000)
	limited.store(box, out, slices.Concat(numbers(0, 10), []string{large}, numbers(10, 20), []string{"damaged", "20"})...)
	r.exec("UPDATE " + table + " SET message = 'x' WHERE seq = 22")
	require.NoError(r, box.Drain(r.ctx))
	assert.Equal(r, numbers(0, 21), r.texts(r.take(out, 21)))

	require.Len(r, errs, 4)
	assert.NotErrorIs(r, <-errs, outbox.ErrParked)
	assert.ErrorIs(r, <-errs, outbox.ErrParked)
	stats, err := box.Stats(r.ctx)
	require.NoError(r, err)
	assert.Equal(r, outbox.Stats{Parked: 2}, stats)
	failures := r.failures(box)
	require.Len(r, failures, 2)
	assert.Equal(r, outbox.Failure{ID: failures[0].ID, Destination: "queue://out", Cause: failures[0].Cause, Attempts: 2, Parked: true}, failures[0])
	assert.Contains(r, failures[0].Cause, "limit")
	assert.Contains(r, failures[1].Cause, "damaged")

	require.NoError(r, box.Retry(r.ctx, failures[0].ID))
	require.NoError(r, box.Discard(r.ctx, failures[1].ID))
	assert.ErrorContains(r, box.Discard(r.ctx, failures[0].ID), "no message with that id has failed")
	require.NoError(r, r.outbox(table).Drain(r.ctx))
	assert.Equal(r, failures[0].ID, r.take(out, 1)[0].ID())
	assert.Zero(r, r.count(table))
}

func failureHoldsBackItsDestination(r *rig) {
	onError, errs := reports()
	box := r.outbox(unique(), quickly, onError, outbox.Retries(jms.RedeliveryPolicy{Delay: time.Hour}))
	r.broker.RefuseNextSend(out, "not today")
	r.store(box, out, "a")
	r.relay(box)
	assert.ErrorIs(r, r.receive(errs), jms.ErrRefused)
	r.store(box, out, "b")
	r.store(box, in, "other")
	r.take(in, 1)
	assert.Zero(r, r.broker.Depth(out))

	failure := r.failures(box)[0]
	assert.False(r, failure.Parked)
	assert.Contains(r, failure.Cause, "not today")
	require.NoError(r, box.Retry(r.ctx, failure.ID))
	assert.Equal(r, []string{"a", "b"}, r.texts(r.take(out, 2)))
}

func fullQueue(r *rig) {
	require.NoError(r, r.broker.Publish(small, jms.NewTextMessage("filler")))
	onError, _ := reports()
	box := r.outbox(unique(), quickly, onError)
	r.store(box, small, "a")
	r.store(box, out, numbers(0, 1500)...)
	r.relay(box)

	ctx, cancel := context.WithTimeout(r.ctx, 25*time.Second) // before the blocked send gives up
	defer cancel()
	require.NoError(r, r.broker.WaitDepth(ctx, out, 1500))
	assert.Equal(r, []string{"filler", "a"}, r.texts(append(r.take(small, 1), r.take(small, 1)...)))
}

func fullQueueThatRefuses(r *rig) {
	require.NoError(r, r.broker.Publish(strict, jms.NewTextMessage("filler")))
	onError, errs := reports()
	box := r.outbox(unique(), quickly, onError, outbox.Retries(jms.RedeliveryPolicy{MaxDeliveries: 1}))
	r.store(box, strict, "a")
	r.relay(box)
	for range 3 {
		assert.NotErrorIs(r, r.receive(errs), outbox.ErrParked)
	}
	assert.Equal(r, []string{"filler", "a"}, r.texts(append(r.take(strict, 1), r.take(strict, 1)...)))
}
