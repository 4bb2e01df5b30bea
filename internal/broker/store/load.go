package store

import (
	"bytes"
	"encoding/binary"
	"fmt"

	bolt "go.etcd.io/bbolt"
)

// Contents is all that a folder held when it was opened. It shares no memory with the store.
type Contents struct {
	// Messages are in the order of their keys.
	Messages []Message
	// Subscriptions and Jobs hold the data of each id.
	Subscriptions, Jobs map[string][]byte
	// Producers holds each producer's highest sequence number.
	Producers map[string]int64
}

// Message is a stored message.
type Message struct {
	Key   uint64
	Owner string
	Data  []byte
}

// loader reads and checks every record.
type loader struct {
	contents Contents
	digest   uint64
	owners   map[string]string // so that a queue's messages share one string
}

func (l *loader) load(tx *bolt.Tx) error {
	found, err := getHeader(tx, versionKey)
	if err != nil {
		return err
	}
	if found > version {
		return fmt.Errorf("%s was %w: its format is %d, and this one reads up to %d", fileName, ErrNewer, found, version)
	}
	want, err := getHeader(tx, digestKey)
	if err != nil {
		return err
	}
	l.contents = Contents{Subscriptions: map[string][]byte{}, Jobs: map[string][]byte{}, Producers: map[string]int64{}}
	l.owners = map[string]string{}
	for t, name := range tableNames {
		b := tx.Bucket(name)
		if b == nil {
			return damaged("it has no table of %s", name)
		}
		err := b.ForEach(func(key, value []byte) error { return l.add(table(t), key, recordAt(b, key, value)) })
		if err != nil {
			return err
		}
	}
	if l.digest != want {
		return damaged("records are missing or out of date")
	}
	return nil
}

func (l *loader) add(t table, key, record []byte) error {
	name, data, ok := parseRecord(key, record)
	if !ok || t == messages && len(key) != 8 {
		return damaged("one of its %s fails its checksum (key %.32x)", tableNames[t], key)
	}
	l.digest += weight(record)
	switch t {
	case messages:
		owner, known := l.owners[string(name)]
		if !known {
			owner = string(name)
			l.owners[owner] = owner
		}
		l.contents.Messages = append(l.contents.Messages, Message{binary.BigEndian.Uint64(key), owner, bytes.Clone(data)})
	case subscriptions:
		l.contents.Subscriptions[string(name)] = bytes.Clone(data)
	case jobs:
		l.contents.Jobs[string(name)] = bytes.Clone(data)
	case producers:
		l.contents.Producers[string(name)], _ = binary.Varint(data)
	}
	return nil
}
