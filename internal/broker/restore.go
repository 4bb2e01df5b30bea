package broker

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/gojms/gojms/internal/broker/store"
	"github.com/gojms/gojms/internal/openwire"
)

// load opens the data folder and replaces the broker's contents with what is in it.
func (b *Broker) load(ctx context.Context) error {
	s, saved, err := store.Open(ctx, b.config.Dir, func() {
		b.log.Info("another broker holds the data folder; waiting as its standby", "dir", b.config.Dir)
	})
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.unlock()
	b.emptyContents()
	if err := b.restore(saved); err != nil {
		b.emptyContents()
		return errors.Join(fmt.Errorf("data folder %s: %w: %w", b.config.Dir, store.ErrDamaged, err), s.Close())
	}
	b.disk = &disk{broker: b, store: s, encoder: openwire.Encoder{Limits: ownLimits}}
	b.disk.done = b.disk.written
	return nil
}

func (b *Broker) restore(saved *store.Contents) error {
	subscriptions := map[string]*backlog{}
	for id, data := range saved.Subscriptions {
		q, err := b.restoreSubscription(data)
		if err != nil {
			return fmt.Errorf("subscription %s: %w", id, err)
		}
		subscriptions[id] = q
	}
	for _, record := range saved.Messages {
		if err := b.restoreMessage(record, subscriptions[record.Owner]); err != nil {
			return fmt.Errorf("message %d: %w", record.Key, err)
		}
	}
	for id, data := range saved.Jobs {
		if err := b.restoreJob(id, data); err != nil {
			return fmt.Errorf("job %s: %w", id, err)
		}
	}
	for id, highest := range saved.Producers {
		rest, value := cutNumber(id)
		connection, session := cutNumber(rest)
		*b.marks.at(openwire.ProducerID{ConnectionID: openwire.ConnectionID(connection), SessionID: session, Value: value}) = highest
	}
	return nil
}

// cutNumber splits "text:12" into its text and its number.
func cutNumber(s string) (rest string, n int64) {
	i := strings.LastIndexByte(s, ':')
	n, _ = strconv.ParseInt(s[i+1:], 10, 64)
	return s[:max(0, i)], n
}

func decode[T openwire.Command](frame []byte) (T, error) {
	cmd, err := openwire.Decode(frame, ownLimits)
	want, ok := cmd.(T)
	if err == nil && !ok {
		err = fmt.Errorf("a %T in place of a %T", cmd, want)
	}
	return want, err
}

func (b *Broker) restoreSubscription(data []byte) (*backlog, error) {
	if virtual, err := decode[*openwire.DestinationInfo](data); err == nil {
		return b.destination(virtual.Destination, nil).queue, nil
	}
	info, err := decode[*openwire.ConsumerInfo](data)
	if err != nil {
		return nil, err
	}
	patterns, err := consumerPatterns(info.Destination)
	if err != nil {
		return nil, err
	}
	only, err := b.newFilter(info)
	if err != nil {
		return nil, err
	}
	return b.addDurable(info, patterns, only).backlog, nil
}

// restoreMessage puts a message back in its durable subscription or, if that is nil, its queue.
func (b *Broker) restoreMessage(record store.Message, q *backlog) error {
	m, err := decode[*openwire.Message](record.Data)
	if err != nil {
		return err
	}
	d := b.destination(m.Destination, nil)
	if q == nil {
		q = d.queue
	}
	if q == nil || q.owner != record.Owner {
		return fmt.Errorf("its owner, %s, does not exist", record.Owner)
	}
	b.sequence++
	m.MessageID.BrokerSequenceID = b.sequence
	b.place(q, d, (*message)(m)).storeKey = record.Key
	return nil
}

func (b *Broker) restoreJob(id string, data []byte) error {
	record, err := openwire.DecodeMap(data, ownLimits)
	if err != nil {
		return err
	}
	frame, _ := record["message"].([]byte)
	m, err := decode[*openwire.Message](frame)
	if err != nil {
		return err
	}
	j := &job{id: id, msg: (*message)(m), renumber: record["renumber"] == true}
	j.cron, _ = record["cron"].(string)
	for key, n := range j.numbers() {
		*n, _ = record[key].(int64)
	}
	b.sequence = max(b.sequence, j.order)
	b.addJob(j)
	return nil
}
