package stomp

import "github.com/gojms/gojms/jms"

// STOMP cannot change a prefetch. But the broker extends it by one for each ACK in a transaction, and
// takes one back for each message that is settled. So a window is widened by acknowledging unsettled
// messages, as often as needed, in a transaction that is never committed. Its ABORT takes all back.

// credit is that transaction.
type credit struct {
	tx   string // empty if there is none
	acks int
	to   map[*subscription]struct{}
}

// spentCredit is how many ACKs that no longer widen a window the broker may have to remember.
const spentCredit = 4096

// starved reports whether the broker has stopped short of the window. driver.mu must be held.
func (s *subscription) starved() bool {
	held := len(s.unsettled)
	return held < s.window && held >= s.base+s.extension
}

func (d *driver) setWindow(cmd *jms.SetWindow, done func(error)) {
	for _, s := range d.parts(cmd.Subscription) {
		d.mu.Lock()
		s.window = cmd.Size
		d.mu.Unlock()
		d.feed(s)
	}
	d.barrier(done)
}

// feed gives credit to a subscription that needs it: at most enough to double what it holds.
func (d *driver) feed(s *subscription) {
	d.mu.Lock()
	s.hungry = false
	var (
		need int
		tags []*tag
	)
	if s.starved() && d.byName[s.name] == s {
		need = min(s.window, 2*len(s.unsettled)) - s.base - s.extension
		for t := range s.unsettled {
			if len(tags) == need {
				break
			}
			if checkTag(t) == nil {
				tags = append(tags, t)
			}
		}
	}
	if len(tags) == 0 {
		d.mu.Unlock()
		return
	}
	s.extension += need
	d.mu.Unlock()

	if d.credit.tx == "" {
		d.credit = credit{tx: d.begin(nil), to: map[*subscription]struct{}{}}
	}
	d.credit.acks += need
	d.credit.to[s] = struct{}{}
	for ; need > 0; need -= len(tags) {
		for _, t := range tags[:min(need, len(tags))] {
			d.ackFrame("ACK", t, d.credit.tx, nil)
		}
		d.emptyTransaction(nil) // the converter then takes the messages for unacknowledged again
	}
}

// retire notes that the messages of ack have been settled. A transaction takes back only the
// extension that it gave, except on a plain topic.
func (d *driver) retire(ack *jms.Ack, transacted bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range ack.Tags {
		if checkTag(t) != nil { // it still takes up room
			continue
		}
		s := t.(*tag).subscription
		if delete(s.unsettled, t.(*tag)); !transacted || s.plainTopic {
			s.extension = max(s.extension-1, 0)
		}
	}
}

// settled makes up for the credit that acks have used, and ends the transaction once it is spent.
func (d *driver) settled(acks []jms.Ack) {
	if d.credit.tx == "" {
		return
	}
	needed := 0
	d.mu.Lock()
	for s := range d.credit.to {
		if s.window > s.base {
			needed += max(s.extension, 1)
		}
	}
	d.mu.Unlock()
	if needed == 0 || d.credit.acks > 2*needed+spentCredit {
		d.abortCredit()
	}
	for _, ack := range acks {
		for _, s := range d.parts(ack.Subscription) {
			d.feed(s)
		}
	}
}

// withdrawCredit sees to it that the broker has none for a subscription.
func (d *driver) withdrawCredit(s *subscription) {
	if _, ok := d.credit.to[s]; ok {
		d.abortCredit()
	}
}

// abortCredit takes all credit back, and gives again what is needed.
func (d *driver) abortCredit() {
	old := d.credit
	d.credit = credit{}
	d.txFrame("ABORT", old.tx, nil)
	for s := range old.to {
		d.mu.Lock()
		s.extension = 0
		d.mu.Unlock()
		d.feed(s)
	}
}
