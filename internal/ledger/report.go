package ledger

import "fmt"

// Report counts what happened to the messages of a run.
type Report struct {
	// Confirmed, Failed and Unknown count messages by what their senders were told. Failed is not
	// sent, refused or rolled back.
	Confirmed, Failed, Unknown int
	// Handled messages reached the last handler, and DeadLetters are the poison among them.
	Handled, DeadLetters int
	// Redeliveries are the handler calls for a message that the handler's pool had seen before,
	// apart from those that the handler asked for.
	Redeliveries int
	// Repeats are the second copies on a queue that were told from redeliveries.
	Repeats int
	// Faults is how many were struck, and Interruptions how often a connection lost its link.
	Faults, Interruptions int
}

func (r *Report) add(c *call, m *message) {
	switch c.outcome {
	case confirmed:
		r.Confirmed++
	case failed:
		r.Failed++
	default:
		r.Unknown++
	}
	if !m.done() {
		return
	}
	r.Handled++
	r.Repeats += max(len(m.arrivals)-1, 0)
	if m.fate == poison {
		r.DeadLetters++
	}
	asked := 0
	if m.fate == stubborn {
		asked = 1
	}
	r.Redeliveries += max(len(m.forwards)-len(m.arrivals)-asked, 0) + max(m.dead-1, 0) - asked
	for _, n := range m.arrivals {
		r.Redeliveries += n - 1
	}
}

// String returns the counts on one line.
func (r Report) String() string {
	return fmt.Sprintf("%d faults, %d interruptions; sends: %d confirmed, %d failed, %d unknown; %d handled (%d poison), %d redeliveries, %d repeats",
		r.Faults, r.Interruptions, r.Confirmed, r.Failed, r.Unknown, r.Handled, r.DeadLetters, r.Redeliveries, r.Repeats)
}
