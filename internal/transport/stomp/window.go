package stomp

import "github.com/gojms/gojms/jms"

// STOMP cannot change a prefetch. But the broker extends it by one for each ACK in a transaction, and
// takes one back for each message that is settled. So a window is widened by lending unsettled
// messages: acknowledging them in a transaction that is never committed. Its ABORT takes all back.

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
	need := 0
	d.mu.Lock()
	if s.hungry = false; s.starved() && d.byName[s.name] == s {
		need = min(s.window, 2*len(s.unsettled)) - s.base - s.extension
	}
	d.mu.Unlock()
	for need > 0 {
		tags := d.lend(s, need)
		if len(tags) == 0 && d.lentIn != d.round {
			return // none of its messages can be acknowledged
		} else if len(tags) == 0 {
			d.reclaim()
			continue
		}
		if d.credit.tx == "" {
			d.credit = credit{tx: d.begin(), to: map[*subscription]struct{}{}}
		}
		for _, t := range tags {
			d.ackFrame("ACK", t, d.credit.tx, nil)
			t.lentIn, d.lentIn = d.round, d.round
		}
		d.credit.acks += len(tags)
		d.credit.to[s] = struct{}{}
		need -= len(tags)
	}
}

// lend picks up to n messages that have not earned credit in this round, and counts their credit.
func (d *driver) lend(s *subscription, n int) (tags []*tag) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for t := range s.unsettled {
		if t.lentIn != d.round && checkTag(t) == nil {
			if tags = append(tags, t); len(tags) == n {
				break
			}
		}
	}
	s.extension += len(tags)
	return tags
}

// reclaim starts a new round, in which the converter takes the messages that were lent for
// unacknowledged again. The credit stays.
func (d *driver) reclaim() { d.abort(d.begin(), nil) }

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
	d.abort(old.tx, nil)
	for s := range old.to {
		d.mu.Lock()
		s.extension = 0
		d.mu.Unlock()
		d.feed(s)
	}
}
