package broker

import (
	"cmp"
	"iter"
	"slices"
)

// entryState says where an entry is.
type entryState uint8

const (
	ready    entryState = iota // any consumer may take it
	parked                     // it waits for the owner of its group
	inFlight                   // a consumer has it
	gone
)

// entry is a message's place in one backlog.
type entry struct {
	msg     *message // nil once it is gone and no consumer holds it
	backlog *backlog // nil in a browser's copy
	dest    *destination

	sequence     int64  // rises along its lane
	storeKey     uint64 // 0 unless it is on disk
	expirySlot   int
	redeliveries int32
	txAcks       int32 // how many open transactions have acknowledged it
	lane         uint8
	state        entryState

	// These are set while it is in flight.
	holder     *consumer
	prev, next *entry
	sameID     *entry // the holder's next entry with this message id
}

func (e *entry) arrival() int64 { return e.msg.MessageID.BrokerSequenceID }

// byTurn sorts entries in the order of delivery.
type byTurn struct{}

func (byTurn) slot(*entry) *int { return nil }
func (byTurn) less(a, b *entry) bool {
	return a.lane < b.lane || a.lane == b.lane && a.sequence < b.sequence
}

// lane holds entries in the order in which they joined it. Those that are gone stay until they make
// up half of it. Each priority has two lanes: one for entries that consumers have given back, and
// after it one for fresh entries.
type lane struct {
	entries []*entry
	dead    int
	// trimmed counts the entries cut from the front, so that cursors outlive a cut.
	trimmed int
}

// backlog holds the unsettled messages of a queue, or of one subscription to a topic.
//
// Nothing here costs more as it grows. Consumers with the same selector share a view, whose
// cursors pass each entry once; an entry that comes back behind the cursors goes into a heap.
type backlog struct {
	owner string // its name in the store, or "" if it does not outlive the broker
	lanes []lane // the highest priority first
	size  int
	bytes int64
	last  int64 // the highest sequence

	ids   idSet // nil if duplicates are let in
	audit *audit

	views     []*view
	feeds     []*feed
	exclusive *feed
	groups    map[string]*group // nil where groups are ignored
	turns     uint64
	touched   bool // it is in Broker.touched
}

func newBacklog(owner string, prioritized bool) *backlog {
	priorities := 1
	if prioritized {
		priorities = maxPriority + 1
	}
	return &backlog{owner: owner, lanes: make([]lane, 2*priorities)}
}

// duplicate reports whether the backlog holds a message with this id, or has lately held one.
func (q *backlog) duplicate(m *message) bool {
	return q.ids != nil && (q.ids.has(m.key()) || m.Persistent && q.audit != nil && q.audit.seen(m.key()))
}

// fresh is the bit that tells the two lanes of a priority apart.
const fresh = 1

func (q *backlog) join(e *entry, n uint8) {
	q.last++
	e.lane, e.sequence = n, q.last
	q.lanes[n].entries = append(q.lanes[n].entries, e)
}

// push appends a new entry.
func (q *backlog) push(e *entry) {
	var rank uint8
	if len(q.lanes) > 2 {
		rank = maxPriority - e.msg.priority()
	}
	e.backlog = q
	q.join(e, 2*rank|fresh)
	q.size++
	q.bytes += e.msg.size()
	if q.ids != nil {
		q.ids.add(e.msg.key())
	}
}

// remove takes an entry out for good.
func (q *backlog) remove(e *entry) {
	q.size--
	q.bytes -= e.msg.size()
	if q.ids != nil {
		q.ids.remove(e.msg.key())
	}
	e.state = gone
	q.sweep(e.lane)
}

// requeue makes an entry that was in flight ready: ahead of the fresh ones but, as on ActiveMQ's
// queues, behind those that were given back before it.
func (q *backlog) requeue(e *entry) {
	l := &q.lanes[e.lane]
	l.entries[l.search(e.sequence)] = &entry{sequence: e.sequence, state: gone}
	q.sweep(e.lane)
	e.state = ready
	q.join(e, e.lane&^fresh)
}

// search returns the index of the first entry with at least the given sequence.
func (l *lane) search(sequence int64) int {
	i, _ := slices.BinarySearchFunc(l.entries, sequence, func(e *entry, s int64) int { return cmp.Compare(e.sequence, s) })
	return i
}

// sweep accounts for one more dead entry in a lane.
func (q *backlog) sweep(n uint8) {
	l := &q.lanes[n]
	l.dead++
	for len(l.entries) > 0 && l.entries[0].state == gone {
		l.entries[0] = nil
		l.entries = l.entries[1:]
		l.dead--
		l.trimmed++
	}
	if l.dead > 64 && l.dead > len(l.entries)/2 {
		q.compact(n)
	}
}

// compact drops a lane's dead entries, and moves each cursor to the same entry as before.
func (q *backlog) compact(n uint8) {
	l := &q.lanes[n]
	old := l.entries
	l.entries = slices.DeleteFunc(slices.Clone(old), func(e *entry) bool { return e.state == gone })
	for _, v := range q.views {
		at := len(l.entries)
		if i := max(0, v.cursors[n]-l.trimmed); i < len(old) {
			at = l.search(old[i].sequence)
		}
		v.cursors[n] = at
	}
	l.dead, l.trimmed = 0, 0
}

// all yields the entries in the order of delivery. The loop must not remove any.
func (q *backlog) all() iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for _, l := range q.lanes {
			for _, e := range l.entries {
				if e.state != gone && !yield(e) {
					return
				}
			}
		}
	}
}

// stored returns the entries in the order that a store has: by priority, and then by arrival.
func (q *backlog) stored() []*entry {
	return slices.SortedFunc(q.all(), func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.lane|fresh, b.lane|fresh), cmp.Compare(a.arrival(), b.arrival()))
	})
}

// reload puts a backlog that has no consumers back in its stored order.
func (q *backlog) reload() {
	entries := q.stored()
	clear(q.lanes)
	for _, e := range entries {
		q.join(e, e.lane|fresh)
	}
}

// offerAgain makes an entry that was taken ready once more, in its old place.
func (q *backlog) offerAgain(e *entry) {
	e.state = ready
	l := &q.lanes[e.lane]
	for _, v := range q.views {
		i := max(0, v.cursors[e.lane]-l.trimmed)
		passed := i >= len(l.entries) || e.sequence < l.entries[i].sequence
		if passed && v.filter.matches(e) {
			v.again.add(e)
		}
	}
}

// view is the ready entries of a backlog that pass one filter.
type view struct {
	filter  filter
	cursors []int // for each lane, the first entry not yet passed
	again   minHeap[*entry, byTurn]
	feeds   int
	hungry  minHeap[*feed, byClaim]
}

// peek returns the view's first entry, or nil.
func (v *view) peek(q *backlog) *entry {
	again := v.again.top()
	// A filter can read the delivery count, which may have risen since the entry was added.
	for again != nil && (again.state != ready || !v.filter.matches(again)) {
		v.again.dropTop()
		again = v.again.top()
	}
	next := v.scan(q)
	if next == nil || again != nil && (byTurn{}).less(again, next) {
		return again
	}
	return next
}

func (v *view) scan(q *backlog) *entry {
	for n := range q.lanes {
		l := &q.lanes[n]
		for i := max(0, v.cursors[n]-l.trimmed); i < len(l.entries); i++ {
			if e := l.entries[i]; e.state == ready && v.filter.matches(e) {
				v.cursors[n] = l.trimmed + i
				return e
			}
		}
		v.cursors[n] = l.trimmed + len(l.entries)
	}
	return nil
}
