package broker

import (
	"fmt"

	"github.com/gojms/gojms/internal/broker/store"
	"github.com/gojms/gojms/internal/openwire"
)

// disk writes the broker's changes to its data folder. The changes of one action make one atomic
// batch, and batches are numbered from 1. A nil *disk writes nothing.
type disk struct {
	broker *Broker
	store  *store.Store
	done   func(error)

	batch     store.Batch
	marks     []messageKey // for the open batch, so that a run of one producer's sends writes one
	encoder   openwire.Encoder
	lastMsg   *message // a topic's message is encoded once for all its subscriptions
	lastFrame []byte

	submitted, synced uint64
	failed            bool
	added             uint64        // the last batch that added a message
	waiting           []*connection // whose writers wait for a sync
}

// ticket returns the batch that must be on disk before a command goes to a client. An answer covers
// all earlier changes. A dispatch need not wait for acknowledgements, whose loss only repeats a message.
func (d *disk) ticket(cmd openwire.Command) uint64 {
	if d == nil {
		return 0
	}
	if _, dispatch := cmd.(*openwire.MessageDispatch); dispatch {
		return d.added
	}
	if d.batch.Len() > 0 {
		return d.submitted + 1
	}
	return d.submitted
}

func (d *disk) submit() {
	if d == nil || d.failed || d.batch.Len() == 0 {
		return
	}
	for _, id := range d.marks {
		if d.broker.marks.index[id.producer] != nil {
			d.batch.PutProducer(id.producer.String(), id.sequence)
		}
	}
	d.marks, d.lastMsg, d.lastFrame = d.marks[:0], nil, nil
	d.submitted++
	d.store.Submit(&d.batch, d.done)
}

func (d *disk) written(err error) {
	b := d.broker
	b.mu.Lock()
	defer b.unlock()
	if err != nil {
		d.fail(err)
		return
	}
	d.synced++
	for _, c := range d.waiting {
		c.wake.Signal()
	}
	clear(d.waiting)
	d.waiting = d.waiting[:0]
}

// fail halts the broker, which could otherwise confirm what it cannot keep. It only cuts the links,
// since an action may be under way.
func (d *disk) fail(err error) {
	b := d.broker
	if d.failed {
		return
	}
	d.failed = true
	b.running, b.failure = false, fmt.Errorf("write to the data folder: %w", err)
	close(b.halted)
	b.log.Error("halted", "error", b.failure)
	for c := range b.connections {
		c.socket.link.cut()
		c.wake.Signal()
	}
}

func (d *disk) encode(cmd openwire.Command, size int64) []byte {
	frame, err := d.encoder.Append(make([]byte, 0, size), cmd)
	if err != nil {
		d.fail(err)
	}
	return frame
}

func (d *disk) putMessage(owner string, m *message) (key uint64) {
	if d == nil {
		return 0
	}
	if d.lastMsg != m {
		d.lastMsg, d.lastFrame = m, d.encode(m.wire(), m.size()-512)
	}
	key = d.store.NextKey()
	d.batch.PutMessage(key, owner, d.lastFrame)
	d.added = d.submitted + 1
	return key
}

func (d *disk) deleteMessage(key uint64) {
	if d != nil && key != 0 {
		d.batch.DeleteMessage(key)
	}
}

func (d *disk) putMark(id messageKey) {
	if d == nil {
		return
	}
	if last := len(d.marks) - 1; last >= 0 && d.marks[last].producer == id.producer {
		d.marks = d.marks[:last]
	}
	d.marks = append(d.marks, id)
}

func (d *disk) deleteMark(id openwire.ProducerID) {
	if d != nil {
		d.batch.DeleteProducer(id.String())
	}
}

// putSubscription stores a durable subscription's ConsumerInfo, or the DestinationInfo of a virtual topic's queue.
func (d *disk) putSubscription(owner string, info openwire.Command) {
	if d != nil {
		d.batch.PutSubscription(owner, d.encode(info, 0))
	}
}

func (d *disk) deleteSubscription(owner string) {
	if d != nil {
		d.batch.DeleteSubscription(owner)
	}
}

// numbers names a job's integer fields in the store.
func (j *job) numbers() map[string]*int64 {
	return map[string]*int64{"order": &j.order, "due": &j.due, "delay": &j.delay, "period": &j.period, "repeat": &j.repeat}
}

func (d *disk) putJob(j *job) {
	if d == nil {
		return
	}
	record := map[string]any{"message": d.encode(j.msg.wire(), 0), "cron": j.cron, "renumber": j.renumber}
	for key, n := range j.numbers() {
		record[key] = *n
	}
	data, err := openwire.AppendMap(nil, record, ownLimits)
	if err != nil {
		d.fail(err)
		return
	}
	d.batch.PutJob(j.id, data)
}

func (d *disk) deleteJob(id string) {
	if d != nil {
		d.batch.DeleteJob(id)
	}
}
