package store

import (
	"cmp"
	"encoding/binary"
)

// Batch is a list of changes that take effect together. The zero Batch is empty.
//
// A put replaces what was under its key or id, and to delete what is absent is no error. The data
// is not copied: it must stay unchanged until the batch is done.
type Batch struct{ changes []change }

// change puts or deletes one record.
type change struct {
	table  table
	delete bool
	key    uint64 // of a message
	name   string // a message's owner, or else the record's id
	data   []byte
}

// compareRecords orders changes by the record that they apply to.
func compareRecords(a, b *change) int {
	if a.table == messages && b.table == messages {
		return cmp.Compare(a.key, b.key)
	}
	return cmp.Or(cmp.Compare(a.table, b.table), cmp.Compare(a.name, b.name))
}

// Len returns the number of changes.
func (b *Batch) Len() int { return len(b.changes) }

// PutMessage stores a message under a key from [Store.NextKey]. The owner names its queue or subscription.
func (b *Batch) PutMessage(key uint64, owner string, data []byte) {
	b.changes = append(b.changes, change{table: messages, key: key, name: owner, data: data})
}

// DeleteMessage removes a message.
func (b *Batch) DeleteMessage(key uint64) {
	b.changes = append(b.changes, change{table: messages, key: key, delete: true})
}

// PutSubscription stores a durable subscription.
func (b *Batch) PutSubscription(id string, data []byte) { b.put(subscriptions, id, data) }

// DeleteSubscription removes a durable subscription, but not its messages.
func (b *Batch) DeleteSubscription(id string) { b.remove(subscriptions, id) }

// PutJob stores a scheduled job.
func (b *Batch) PutJob(id string, data []byte) { b.put(jobs, id, data) }

// DeleteJob removes a scheduled job.
func (b *Batch) DeleteJob(id string) { b.remove(jobs, id) }

// PutProducer stores a producer's highest sequence number.
func (b *Batch) PutProducer(id string, sequence int64) {
	b.put(producers, id, binary.AppendVarint(nil, sequence))
}

// DeleteProducer forgets a producer.
func (b *Batch) DeleteProducer(id string) { b.remove(producers, id) }

func (b *Batch) put(t table, id string, data []byte) {
	b.changes = append(b.changes, change{table: t, name: id, data: data})
}

func (b *Batch) remove(t table, id string) {
	b.changes = append(b.changes, change{table: t, name: id, delete: true})
}
