package amqp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gojms/gojms/jms"
)

// acknowledge writes an acknowledgement. AMQP has no answer to one, so its completion waits for syncAcks.
func (l *link) acknowledge(ack *jms.Ack, done func(error)) {
	s, err := l.settle(ack)
	switch {
	case done == nil && errors.Is(err, jms.ErrStale): // Events.Cancelled has said so
	case err != nil:
		l.complete(done, err)
	case done != nil:
		s.awaiting, l.acksWaiting = append(s.awaiting, done), true
	}
}

func (l *link) settle(ack *jms.Ack) (*subscription, error) {
	s := l.subscriptions[ack.Subscription]
	if s == nil {
		return nil, jms.ErrStale
	}
	l.unsynced[s] = struct{}{}
	return s, s.settle(ack)
}

// syncAcks returns once the broker has acted on every acknowledgement, and reports whether that
// took a round trip.
func (l *link) syncAcks() (heard bool) {
	for s := range l.unsynced {
		heard = s.syncAcks() == nil || heard // it tells of a failure those whom it concerns
	}
	l.acksWaiting = false
	return heard
}

func (s *subscription) settle(ack *jms.Ack) error {
	if ack.Kind == jms.Poison {
		return unsupported("dead-letter strategy")
	}
	if len(ack.Tags) == 0 {
		return nil
	}
	oldest, refit, err := s.release(ack.Tags)
	if err != nil {
		return err
	}
	tags := ack.Tags
	if oldest {
		tags = tags[len(tags)-1:]
	}
	for _, tag := range tags {
		if ack.Kind == jms.Expired { // so that the queue's own dead-letter exchange gets it
			err = s.channel.Reject(tag.(uint64), false)
		} else {
			err = s.channel.Ack(tag.(uint64), oldest)
		}
		if err != nil {
			s.link.Submit(chore(func() { s.fail(err) }), nil)
			return jms.ErrStale
		}
	}
	if refit {
		s.link.Submit(chore(s.refit), nil)
	}
	return nil
}

// release takes a run off the unsettled messages, and reports whether none of those was older.
func (s *subscription) release(run []jms.Tag) (oldest, refit bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first, _ := run[0].(uint64)
	start, _ := slices.BinarySearchFunc(s.unsettled, first, func(h held, tag uint64) int { return cmp.Compare(h.tag, tag) })
	end := min(start+len(run), len(s.unsettled))
	settled := s.unsettled[start:end]
	if !slices.EqualFunc(settled, run, func(h held, tag jms.Tag) bool { return tag == jms.Tag(h.tag) }) {
		return false, false, errors.New("the messages are not a run of unsettled ones")
	}
	for _, h := range settled {
		if h.by != nil {
			h.by.unsettled--
		}
	}
	if start == 0 {
		s.unsettled = s.unsettled[end:]
	} else {
		s.unsettled = slices.Delete(s.unsettled, start, end)
	}
	return start == 0, s.misfit(), nil
}

// syncAcks returns once the broker has acted on the subscription's acknowledgements.
func (s *subscription) syncAcks() error {
	awaiting := s.awaiting
	s.awaiting = nil
	delete(s.link.unsynced, s)
	err := s.channel.sync()
	if err != nil {
		s.fail(err)
		err = fmt.Errorf("%w: %s", jms.ErrStale, err.Error())
	}
	for _, done := range awaiting {
		s.link.complete(done, err)
	}
	return err
}
