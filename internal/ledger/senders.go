package ledger

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/template"
)

// kind is a way to send.
type kind string

const (
	single      kind = "send"
	async       kind = "async send"
	batch       kind = "batch"
	transaction kind = "transaction"
)

// senders run on each connection. The plain ones are several, so that they share commits.
var senders = []kind{single, single, single, async, batch, transaction}

type sender struct {
	*Run
	conn *jms.Connection
	tpl  *template.Template
	rng  *rand.Rand
}

func (s sender) run(k kind, stop <-chan struct{}) {
	for {
		select {
		case <-stop:
			return
		case <-time.After(upTo(s.rng, 2*s.cfg.Pace)):
			s.send(k)
		}
	}
}

func (s sender) send(k kind) {
	ctx := s.tb.Context()
	if s.rng.IntN(4) == 0 { // a caller that gives up, at any point of the send
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, upTo(s.rng, 50*time.Millisecond))
		defer cancel()
	}
	switch k {
	case single:
		n := s.books.open(k, s.fates(1)...)[0]
		s.books.told(n, s.tpl.Send(ctx, s.destination(), n))
	case async:
		for range 1 + s.rng.IntN(5) {
			n := s.books.open(k, s.fates(1)...)[0]
			done := func(err error) { s.books.told(n, err) }
			if err := s.tpl.SendAsync(ctx, s.destination(), n, done); err != nil {
				done(err)
			}
		}
	case batch:
		notes := s.books.open(k, s.fates(2+s.rng.IntN(4))...)
		s.books.told(notes[0], template.SendBatch(ctx, s.tpl, s.destination(), notes))
	case transaction:
		notes := s.books.open(k, s.fates(1+s.rng.IntN(3))...)
		s.books.told(notes[0], s.transact(ctx, notes))
	}
}

// transact spreads notes over both queues, and takes its time, so that faults find it open.
func (s sender) transact(ctx context.Context, notes []note) error {
	tx := s.conn.Begin()
	for _, n := range notes {
		if err := s.tpl.Send(tx.Bind(ctx), s.destination(), n); err != nil {
			tx.SetRollbackOnly(err)
		}
		time.Sleep(upTo(s.rng, s.cfg.Pace/2))
	}
	if s.rng.IntN(10) == 0 {
		tx.SetRollbackOnly(errOnPurpose)
	}
	return tx.Commit(ctx)
}

var errOnPurpose = errors.New("on purpose")

func (s sender) destination() jms.Destination {
	if s.rng.IntN(4) == 0 {
		return s.out
	}
	return s.in
}

func (s sender) fates(n int) []fate {
	fates := make([]fate, n)
	for i := range fates {
		switch percent := s.rng.IntN(100); {
		case percent < 1:
			fates[i] = poison
		case percent < 3:
			fates[i] = stubborn
		case percent < 13:
			fates[i] = watched
		}
	}
	return fates
}

// upTo returns a random duration, from none to limit.
func upTo(rng *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(rng.Int64N(int64(limit) + 1))
}
