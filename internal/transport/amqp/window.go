package amqp

import (
	"cmp"
	"math"

	"github.com/gojms/gojms/jms"
)

func (s *subscription) setWindow(cmd *jms.SetWindow) {
	s.mu.Lock()
	s.base = min(cmp.Or(cmd.Prefetch, s.base), math.MaxUint16)
	s.window = max(cmd.Size, s.base)
	s.mu.Unlock()
	s.refit()
}

// misfit reports whether the consumer must be replaced: it can take more than the window or less
// than the base, or it is full and the window is not. The lock must be held.
func (s *subscription) misfit() bool {
	c, room := s.consumer, len(s.unsettled) < s.window
	if c == nil || c.once {
		return room
	}
	return c.prefetch > s.window || c.prefetch < s.base || room && c.unsettled >= c.prefetch
}

func (s *subscription) refit() {
	if s.link.subscriptions[s.id] == s {
		s.fail(s.fitWindow())
	}
}

// fitWindow replaces the consumer if it must. The new one gets at least the base, so that a window
// that widens message by message does not cost a consumer each time. Hence up to that many
// messages beyond the window can be unsettled.
func (s *subscription) fitWindow() error {
	s.mu.Lock()
	misfit, prefetch := s.misfit(), max(s.base, s.window-len(s.unsettled))
	s.mu.Unlock()
	if !misfit {
		return nil
	}
	return s.replace(min(prefetch, math.MaxUint16), false)
}

// pull fetches a message. To wait for one, it starts a consumer that has room for no second.
func (s *subscription) pull(wait bool) {
	if err := s.replace(0, false); err != nil {
		s.fail(err)
		return
	}
	switch d, found, err := s.channel.Get(s.queue, false); {
	case err != nil:
		s.fail(err)
	case found:
		s.deliver(nil, &d)
	case wait:
		s.fail(s.replace(1, true))
	default:
		s.link.events.Drained(s.id)
	}
}
