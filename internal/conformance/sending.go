package conformance

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
)

func sending(s suite) {
	s.test("concurrent senders each keep their order, and nothing is lost or repeated", func(r *rig) {
		const senders, share = 16, 15
		queue := r.queue("q")
		var wg sync.WaitGroup
		for sender := range senders {
			wg.Go(func() {
				for _, n := range numbers(share) {
					assert.NoError(r, r.conn.Send(r.ctx, queue, r.text(fmt.Sprint(sender, " ", n))))
				}
			})
		}
		wg.Wait()

		k := r.read(queue)
		bySender := byKey(texts(k.take(senders * share)))
		k.expectOnly()
		for _, sender := range numbers(senders) {
			assert.Equal(r, numbers(share), bySender[sender])
		}
	})

	s.test("async sends arrive in call order, and Flush waits for their callbacks", func(r *rig) {
		queue, all := r.queue("q"), numbers(500)
		var called journal[string]
		for _, body := range all {
			r.ok(r.conn.SendAsync(r.ctx, queue, r.text(body), func(err error) {
				assert.NoError(r, err)
				called.add(body)
			}))
		}
		r.ok(r.conn.Flush(r.ctx))
		assert.ElementsMatch(r, all, called.all())
		r.holds(queue, all...)
	})

	s.test("every way to send keeps one order", func(r *rig) {
		queue, all := r.queue("q"), numbers(40)
		for i, body := range all {
			switch msg := r.text(body); i % 4 {
			case 0:
				r.ok(r.conn.SendAsync(r.ctx, queue, msg, nil))
			case 1:
				r.ok(r.conn.SendUnconfirmed(r.ctx, queue, msg))
			case 2:
				r.ok(r.conn.SendBatch(r.ctx, queue, []*jms.Message{msg}))
			case 3:
				r.ok(r.conn.Send(r.ctx, queue, msg))
			}
		}
		r.holds(queue, all...)
	})

	s.test("an async send copies its message, and outlives its context", func(r *rig) {
		data := []byte("before")
		ctx, cancel := context.WithCancel(r.ctx)
		r.ok(r.conn.SendAsync(ctx, r.queue("q"), jms.NewBytesMessage(data), nil))
		copy(data, "after!")
		cancel()
		r.ok(r.conn.Flush(r.ctx))
		assert.Equal(r, []byte("before"), must(r.read(r.queue("q")).next().Bytes())(r))
	})

	s.test("a callback may send", func(r *rig) {
		queue := r.queue("q")
		r.ok(r.conn.SendAsync(r.ctx, queue, r.text("first"), func(error) {
			assert.NoError(r, r.conn.Send(r.ctx, queue, r.text("second")))
		}))
		r.ok(r.conn.Flush(r.ctx))
		r.holds(queue, "first", "second")
	})

	s.test("Close delivers async and unconfirmed sends first", func(r *rig) {
		conn, all := r.connect(), numbers(100)
		for _, body := range all {
			r.ok(conn.SendAsync(r.ctx, r.queue("async"), r.text(body), nil))
			r.ok(conn.SendUnconfirmed(r.ctx, r.queue("unconfirmed"), r.text(body)))
		}
		r.ok(conn.Close(r.ctx))
		r.holds(r.queue("async"), all...)
		r.holds(r.queue("unconfirmed"), all...)
	})

	s.test("a batch arrives whole and in order", func(r *rig) {
		all := numbers(400)
		r.ok(r.conn.SendBatch(r.ctx, r.queue("q"), each(all, func(body string) *jms.Message { return r.text(body) })))
		r.holds(r.queue("q"), all...)
	})

	s.test("a batch with one bad message sends none", func(r *rig) {
		conn := r.connect(gojms.WithLimits(gojms.Limits{FrameSize: 200_000}))
		for _, bad := range []string{"\xff", strings.Repeat("x", 200_001)} {
			err := conn.SendBatch(r.ctx, r.queue("q"), []*jms.Message{r.text("first"), jms.NewTextMessage(bad), r.text("last")})
			assert.ErrorIs(r, err, jms.ErrNotSent)
			r.holds(r.queue("q"))
		}
	})

	s.test("a batch that fails as it is written sends none", func(r *rig) {
		// The body is within the limit, so only the transport can tell whether its frame is.
		conn, tight := r.connect(gojms.WithLimits(gojms.Limits{FrameSize: 200_000})), strings.Repeat("x", 199_990)
		if err := conn.SendBatch(r.ctx, r.queue("q"), []*jms.Message{r.text("first"), jms.NewTextMessage(tight), r.text("last")}); err != nil {
			assert.ErrorIs(r, err, jms.ErrNotSent)
			r.holds(r.queue("q"))
		} else {
			r.holds(r.queue("q"), "first", tight, "last")
		}
	})

	s.test("a refused send fails its own caller alone", func(r *rig) {
		gone, all := r.refusing(), numbers(50)
		var refusals journal[error]
		for _, body := range all {
			r.ok(r.conn.SendAsync(r.ctx, r.queue("q"), r.text(body), nil))
			r.ok(r.conn.SendAsync(r.ctx, gone, r.text(body), refusals.add))
		}
		r.ok(r.conn.Flush(r.ctx))
		for _, err := range refusals.await(r, len(all)) {
			assert.ErrorIs(r, err, jms.ErrRefused)
			assert.ErrorAs(r, err, new(*jms.BrokerError))
		}
		r.holds(r.queue("q"), all...)
	})

	s.test("a send whose context has ended, or whose connection is closed, is not sent", func(r *rig) {
		ended, cancel := context.WithCancel(r.ctx)
		cancel()
		err := r.conn.Send(ended, r.queue("q"), r.text("late"))
		assert.ErrorIs(r, err, jms.ErrNotSent)
		assert.ErrorIs(r, err, context.Canceled)

		closed := r.connect()
		r.ok(closed.Close(r.ctx))
		err = closed.Send(r.ctx, r.queue("q"), r.text("late"))
		assert.ErrorIs(r, err, jms.ErrNotSent)
		assert.ErrorIs(r, err, jms.ErrClosed)
		r.holds(r.queue("q"))
	})
}

// byKey sorts bodies of the form "key value" by their keys, and keeps the values' order.
func byKey(bodies []string) map[string][]string {
	values := map[string][]string{}
	for _, body := range bodies {
		key, value, _ := strings.Cut(body, " ")
		values[key] = append(values[key], value)
	}
	return values
}
