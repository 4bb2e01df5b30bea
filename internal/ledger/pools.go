package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/dedupe"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

func (r *Run) startPools(conns []*jms.Connection, workers int) {
	for _, conn := range conns {
		c := listener.New(conn, listener.Concurrency(workers, workers), listener.Redelivery(jms.RedeliveryPolicy{Delay: 5 * time.Millisecond}))
		last := []listener.Option{listener.Use(r.recordArrival)}
		if r.cfg.Dedupe {
			last = append(last, dedupe.Use(r.marks, dedupe.Key(func(msg *jms.Message) (string, error) {
				n, err := noteOf(msg)
				return n.Origin, err
			})))
		}
		listener.Handle(c, r.in, r.forwarder(conn), listener.Transacted())
		listener.Handle(c, r.out, r.handle, last...)
		listener.Handle(c, jms.DefaultDeadLetterQueue(), r.recordDeadLetter)
		r.pools = append(r.pools, c)
		require.NoError(r.tb, c.Start(r.tb.Context()))
	}
}

func (r *Run) stopPools() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, c := range r.pools {
		assert.NoError(r.tb, c.Stop(ctx))
	}
	r.pools = nil
}

// noteOf returns the body of msg, with the id that its sender gave it as Origin.
func noteOf(msg *jms.Message) (note, error) {
	var n note
	text, err := msg.Text()
	if err == nil {
		err = json.Unmarshal([]byte(text), &n)
	}
	n.Origin = cmp.Or(n.Origin, msg.ID())
	return n, err
}

func (r *Run) forwarder(conn *jms.Connection) func(context.Context, note) error {
	tpl := template.New(conn)
	return func(ctx context.Context, n note) error {
		n.Origin = listener.Message(ctx).ID()
		r.books.update(n, func(m *message) {
			m.forwards = append(m.forwards, untold)
			n.Forward = len(m.forwards)
		})
		record := func(err error) {
			r.books.update(n, func(m *message) { m.forwards[n.Forward-1], _ = outcomeOf(err) })
		}
		if n.Fate == watched {
			conn.Tx(ctx).OnEnd(record)
		}
		err := tpl.Send(ctx, r.out, n)
		if n.Fate == stubborn && n.Forward == 1 {
			record(jms.ErrRolledBack)
			return errOnPurpose
		}
		return err
	}
}

// recordArrival sees each delivery of the second queue, ahead of the duplicate filter.
func (r *Run) recordArrival(next listener.Handler) listener.Handler {
	return func(ctx context.Context, d listener.Delivery) error {
		n, err := noteOf(d.Message())
		if err != nil {
			return err
		}
		r.books.update(n, func(m *message) {
			m.arrivals[n.Forward]++
			m.ids[n.Origin] = true
		})
		return next(ctx, d)
	}
}

func (r *Run) handle(_ context.Context, n note) (err error) {
	time.Sleep(time.Until(time.Unix(0, r.busyUntil.Load())))
	r.books.update(n, func(m *message) {
		switch {
		case n.Fate == poison:
			err = listener.Permanent(errOnPurpose)
		case n.Fate == stubborn && !m.refused:
			m.refused, err = true, errOnPurpose
		default:
			m.effects++
		}
	})
	return err
}

func (r *Run) recordDeadLetter(_ context.Context, n note) error {
	r.books.update(n, func(m *message) { m.dead++ })
	return nil
}
