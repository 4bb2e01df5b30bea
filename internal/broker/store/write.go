package store

import (
	"bytes"
	"fmt"
	"runtime/debug"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// writer turns groups of batches into bbolt commits.
type writer struct {
	db     *bolt.DB
	digest uint64

	// These are kept from one commit to the next for their memory.
	changes []*change
	key     []byte
	records []byte
}

// commit writes a group. It costs no sync if the group comes to nothing, as when each of its
// messages is deleted in it too.
func (w *writer) commit(group []submission) (err error) {
	changes := w.lastChanges(group)
	if len(changes) == 0 {
		return nil
	}
	defer clear(w.changes)

	// bbolt reads through a memory map. If the file is cut or overwritten under it, it faults or panics.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	var tx *bolt.Tx
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged("it changed while in use: %v", cause)
			if tx == nil {
				w.db = nil // Begin still holds its locks, so Close would never return
			}
		}
		if tx != nil {
			_ = tx.Rollback() // fails only after Commit
		}
	}()
	if tx, err = w.db.Begin(true); err != nil {
		return err
	}
	return w.write(tx, changes)
}

// lastChanges returns the last change to each record, with messages in the order of their keys.
func (w *writer) lastChanges(group []submission) []*change {
	w.changes = w.changes[:0]
	for _, sub := range group {
		for i := range sub.changes {
			w.changes = append(w.changes, &sub.changes[i])
		}
	}
	slices.SortStableFunc(w.changes, compareRecords)
	last := w.changes[:0]
	for i, c := range w.changes {
		if i == len(w.changes)-1 || compareRecords(c, w.changes[i+1]) != 0 {
			last = append(last, c)
		}
	}
	return last
}

func (w *writer) write(tx *bolt.Tx, changes []*change) error {
	if w.records = w.records[:0]; cap(w.records) > maxGroupBytes/8 {
		w.records = nil
	}
	changed := false
	for _, c := range changes {
		b := tx.Bucket(tableNames[c.table])
		if c.table == messages {
			b.FillPercent = 1 // keys only grow, so room left in a page would stay empty
		}
		w.key = c.appendKey(w.key[:0])
		found, err := w.delete(b)
		if err == nil && !c.delete {
			err = w.put(b, c)
		}
		if err != nil {
			return fmt.Errorf("changing its %s: %w", tableNames[c.table], err)
		}
		changed = changed || found || !c.delete
	}
	if !changed {
		return nil
	}
	if err := putHeader(tx.Bucket(headerName), digestKey, w.digest); err != nil {
		return err
	}
	return tx.Commit()
}

// delete removes the record under w.key, and reports whether there was one.
func (w *writer) delete(b *bolt.Bucket) (bool, error) {
	cursor := b.Cursor()
	key, value := cursor.Seek(w.key)
	if !bytes.Equal(key, w.key) {
		return false, nil
	}
	w.digest -= weight(recordAt(b, key, value))
	if value == nil {
		return true, b.DeleteBucket(w.key)
	}
	return true, cursor.Delete()
}

func (w *writer) put(b *bolt.Bucket, c *change) error {
	start := len(w.records)
	w.records = appendRecord(w.records, w.key, c.name, c.data)
	record := w.records[start:] // bbolt refers to it until the commit
	w.digest += weight(record)
	if len(record) < largeRecord {
		return b.Put(w.key, record)
	}
	own, err := b.CreateBucket(w.key)
	if err != nil {
		return err
	}
	return own.Put(largeKey, record)
}
