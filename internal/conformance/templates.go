package conformance

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

func templates(s suite) {
	requests(s)

	s.test("Go values come back as they were sent, in the kind of message that Java expects", func(r *rig) {
		type order struct {
			ID    int64
			Items []string
		}
		r.sendAndReceive("text", jms.TextBody)
		r.sendAndReceive([]byte{0, 1, 0}, jms.BytesBody)
		r.sendAndReceive(order{1 << 60, []string{"größe"}}, jms.TextBody)
		r.sendAndReceive(map[string]any{"n": int64(1)}, jms.MapBody)
	})

	s.test("a message that does not convert stays on its queue", func(r *rig) {
		r.send(r.queue("q"), "no number")
		_, err := template.Receive[int](r.ctx, r.template(r.conn), r.queue("q"))
		assert.ErrorContains(r, err, "decode")
		r.holds(r.queue("q"), "no number")
	})

	s.test("each send has its own options, over the template's defaults", func(r *rig) {
		t, k := r.template(r.conn, template.Priority(6), template.TTL(time.Hour)), r.read(r.queue("q"))
		r.ok(t.Send(r.ctx, k.dest, "later", template.Delay(time.Hour)))
		r.ok(t.Send(r.ctx, k.dest, "own", template.Priority(8), template.TTL(time.Minute), template.NonPersistent()))
		r.ok(t.Send(r.ctx, k.dest, "defaults"))
		got := each(k.take(2), func(m *jms.Message) []any {
			return []any{textOf(m), m.Priority(), m.Expiration().Sub(m.Timestamp()).Round(time.Second), m.Persistent()}
		})
		assert.ElementsMatch(r, [][]any{{"own", 8, time.Minute, false}, {"defaults", 6, time.Hour, true}}, got)
		k.expectOnly()
	})

	s.test("Receive takes a selector", func(r *rig) {
		t, queue := r.template(r.conn), r.queue("q")
		r.ok(template.SendBatch(r.ctx, t, queue, []string{"a", "b"}))
		r.ok(t.Send(r.ctx, queue, "c", template.Property("region", "eu")))
		got, err := template.Receive[string](r.ctx, t, queue, template.Selector("region = 'eu'"))
		if !r.lacks(r.caps.Selectors, err) {
			assert.Equal(r, "c", got)
			r.holds(queue, "a", "b")
		}
	})
}

func (r *rig) sendAndReceive[T any](value T, kind jms.BodyKind) {
	r.Helper()
	t, queue := r.template(r.conn), r.queue("q")
	if r.lacks(kind != jms.MapBody || r.caps.MapBodies, template.SendBatch(r.ctx, t, queue, []T{value, value})) {
		return
	}
	assert.Equal(r, kind, must(template.Receive[*jms.Message](r.ctx, t, queue))(r).Kind())
	assert.Equal(r, value, must(template.Receive[T](r.ctx, t, queue))(r))
}

func upper(_ context.Context, body string) (string, error) { return strings.ToUpper(body), nil }

// shout answers the requests on queue in capitals. It calls observe, if not nil, with each.
func (r *rig) shout(queue jms.Destination, observe func(*jms.Message), opts ...listener.Option) {
	r.Helper()
	must(r.tryListen(r.connect(), queue, listener.Replying(func(ctx context.Context, body string) (string, error) {
		if observe != nil {
			observe(listener.Message(ctx))
		}
		return upper(ctx, body)
	}), opts...))(r)
}

// askAll makes concurrent requests, each of which must get its own reply.
func (r *rig) askAll(t *template.Template, queue jms.Destination, opts func(n string) []template.RequestOption) {
	var wg sync.WaitGroup
	for _, n := range numbers(20) {
		wg.Go(func() {
			reply, err := template.Request[string](r.ctx, t, queue, "ask "+n, opts(n)...)
			assert.NoError(r, err)
			assert.Equal(r, "ASK "+n, reply)
		})
	}
	wg.Wait()
}

func noOptions(string) []template.RequestOption { return nil }

func requests(s suite) {
	s.inModes([]jms.AckMode{jms.AutoAck, jms.Transacted}, "concurrent requests get their own replies, through one temporary queue", func(r *rig, mode jms.AckMode) {
		var replyTo journal[jms.Destination]
		r.shout(r.queue("q"), func(request *jms.Message) { replyTo.add(request.ReplyTo()) }, listener.AckMode(mode), listener.Concurrency(4, 4))
		for range 2 {
			r.askAll(r.template(r.conn), r.queue("q"), noOptions)
		}
		for _, dest := range replyTo.all() {
			assert.True(r, dest.IsTemporary())
			assert.Equal(r, replyTo.all()[0], dest)
		}
	})

	for style, idOf := range map[string]func(*jms.Message) string{"message id": (*jms.Message).ID, "correlation id": (*jms.Message).CorrelationID} {
		s.test("a responder may copy the "+style+", whichever reply queue and correlation id the caller chose", func(r *rig) {
			conn := r.connect()
			must(r.tryListen(conn, r.queue("q"), func(ctx context.Context, body string) error {
				request, reply := listener.Message(ctx), r.text(strings.ToUpper(body))
				reply.SetCorrelationID(idOf(request))
				return conn.Send(ctx, request.ReplyTo(), reply)
			}, listener.Concurrency(4, 4)))(r)
			ownID := func(n string) []template.RequestOption {
				return []template.RequestOption{template.CorrelationID("it's " + n)}
			}
			for _, t := range []*template.Template{r.template(r.conn), r.template(r.conn, template.ReplyQueue(r.queue("replies")))} {
				r.askAll(t, r.queue("q"), noOptions)
				r.askAll(t, r.queue("q"), ownID)
			}
		})
	}

	s.test("connections share a fixed reply queue if the broker has selectors", func(r *rig) {
		r.shout(r.queue("q"), nil)
		var wg sync.WaitGroup
		for _, n := range numbers(2) {
			replies := r.queue("replies")
			if !r.caps.Selectors {
				replies = r.queue("replies." + n)
			}
			t := r.template(r.connect(), template.ReplyQueue(replies))
			wg.Go(func() { r.askAll(t, r.queue("q"), noOptions) })
		}
		wg.Wait()
	})

	s.test("a request ends at its deadline, and its late reply reaches no other", func(r *rig) {
		t, queue := r.template(r.conn), r.queue("q")
		_, err := template.Request[string](r.briefly(), t, queue, "unanswered")
		assert.ErrorIs(r, err, context.DeadlineExceeded)
		r.shout(queue, nil)
		assert.Equal(r, "NEXT", must(template.Request[string](r.ctx, t, queue, "next"))(r))
	})

	s.test("a responder goes on when a requester has gone", func(r *rig) {
		queue, gone := r.queue("q"), r.text("orphan")
		gone.SetReplyTo(r.refusing())
		r.sendMessage(queue, gone)
		r.shout(queue, nil, listener.Redelivery(jms.RedeliveryPolicy{Delay: time.Hour}))
		assert.Equal(r, "NEXT", must(template.Request[string](r.ctx, r.template(r.conn), queue, "next"))(r))
	})

	s.test("a request with no reply destination is answered at the listener's default", func(r *rig) {
		r.shout(r.queue("q"), nil, listener.ReplyTo(r.queue("answers")))
		request := r.text("ask")
		request.SetID(r.conn.NewID())
		r.sendMessage(r.queue("q"), request)
		assert.Equal(r, request.ID(), r.holds(r.queue("answers"), "ASK")[0].CorrelationID())
	})

	s.test("requests work again after each reconnect", func(r *rig) {
		r.shout(r.queue("q"), nil)
		conn, link := r.cuttable()
		resumed := make(chan struct{}, 16)
		conn.Watch(func(e jms.Event) {
			if e.Kind == jms.EventResumed {
				resumed <- struct{}{}
			}
		})
		t := r.template(conn)
		r.askAll(t, r.queue("q"), noOptions)
		for range 2 {
			link.Cut()
			r.await(resumed, "the reconnect")
			r.askAll(t, r.queue("q"), noOptions)
		}
	})
}
