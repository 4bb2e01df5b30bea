package jms_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

// rigOnTCP returns a rig with a full queue, whose connection the test must close.
func rigOnTCP(t *testing.T) *rig {
	r := &rig{T: t, ctx: t.Context(), broker: mqtest.Start(t, limited)}
	r.seed(full, 20)
	var err error
	r.conn, err = gojms.Connect(r.ctx, r.broker.URL(), gojms.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	return r
}

// A lone sender on TCP reads its own answers, so whatever befalls its next send meets it on the socket.
func TestALoneSenderOnTCP(t *testing.T) {
	msg := jms.NewEmptyMessage()
	for name, test := range map[string]func(r *rig){
		"gets a refusal": func(r *rig) {
			r.broker.RefuseNextSend(orders, "no room")
			assertOutcome(r, jms.ErrRefused, r.conn.Send(r.ctx, orders, msg))
		},
		"obeys its context": func(r *rig) {
			ctx, cancel := context.WithTimeout(r.ctx, 5*time.Millisecond)
			defer cancel()
			assert.ErrorIs(r, r.conn.Send(ctx, full, msg), context.DeadlineExceeded)
		},
		"hears of a message that cannot be written": func(r *rig) {
			assertOutcome(r, jms.ErrNotSent, r.conn.Send(r.ctx, jms.NewDestination(jms.KindExchange, "x"), msg))
		},
		"gets an answer that is late": func(r *rig) {
			defer r.conn.Watch(func(e jms.Event) {
				if e.Kind == jms.EventBlocked {
					_, err := r.broker.Purge(full)
					assert.NoError(r, err)
				}
			})()
			assert.NoError(r, r.conn.Send(r.ctx, full, msg))
		},
		"sends again over a new link": func(r *rig) {
			r.broker.DropNextSend(other, true)
			assert.NoError(r, r.conn.Send(r.ctx, other, msg))
			assert.Equal(r, 1, r.broker.Depth(other))
		},
		"makes way for a batch": func(r *rig) {
			assert.NoError(r, r.conn.SendBatch(r.ctx, other, numbered(2)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rigOnTCP(t)
			for i := range 100 {
				if i == 50 {
					test(r)
				}
				require.NoError(t, r.conn.Send(r.ctx, orders, msg))
			}
			assert.Equal(t, 100, r.broker.Depth(orders))
			assert.NoError(t, r.conn.Close(r.ctx))
		})
	}
}

func TestALoneSenderObeysAContextThatItHasLongUsed(t *testing.T) {
	r, msg := rigOnTCP(t), jms.NewEmptyMessage()
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	for range 100 {
		require.NoError(t, r.conn.Send(ctx, orders, msg))
	}
	time.AfterFunc(5*time.Millisecond, cancel)
	require.ErrorIs(t, r.conn.Send(ctx, full, msg), context.Canceled)

	require.NoError(t, r.conn.Send(r.ctx, orders, msg))
	assert.Equal(t, 101, r.broker.Depth(orders))
	assert.NoError(t, r.conn.Close(r.ctx))
}
