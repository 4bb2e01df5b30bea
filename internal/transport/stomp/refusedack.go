package stomp

import "github.com/gojms/gojms/jms"

// ackCheck catches the errors of ACK frames that asked for no receipt. The converter sends them at
// once, so they come before the receipt of any later frame.
type ackCheck struct {
	acks []jms.Ack
	err  error
}

func (d *driver) watch(acks []jms.Ack) *ackCheck {
	check := &ackCheck{acks: acks}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.checks[check] = struct{}{}
	return check
}

func (d *driver) unwatch(check *ackCheck) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.checks, check)
	return check.err
}

// blameAck gives an error to the checks that cover the message, and reports whether there were any.
func (d *driver) blameAck(messageID string, err error) (blamed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for check := range d.checks {
		for _, ack := range check.acks {
			for _, t := range ack.Tags {
				if own, ok := t.(*tag); ok && own.messageID == messageID {
					check.err, blamed = err, true
				}
			}
		}
	}
	return blamed
}

// maxReturned bounds the ids that freeCopy remembers.
const maxReturned = 1 << 12

// freeCopy deals with a refused ACK that may be for a second copy of a message on a wildcard. That
// copy would take up the window for good, so the subscription ends and the broker delivers it again.
// If that has not helped once, the cause is another.
func (d *driver) freeCopy(messageID string, cause error) {
	if d.returned[messageID] {
		return
	}
	if len(d.returned) == maxReturned {
		clear(d.returned)
	}
	d.returned[messageID] = true
	var ids []uint64
	d.mu.Lock()
	for _, s := range d.byName {
		if s.queues && !s.browse {
			ids = append(ids, s.id)
		}
	}
	d.mu.Unlock()
	for _, id := range ids {
		d.restart(id, cause)
	}
}
