// Package broker is the engine behind package mqtest: a message broker that behaves as ActiveMQ
// Classic does. Like ActiveMQ it thinks in OpenWire commands, and a front converts any other protocol.
//
// One lock guards all state, and nothing blocks while holding it. Each connection has a goroutine
// that reads and acts, and one that writes. An action only notes which backlogs it has touched;
// dispatch happens as the lock is released, so no part of the engine is ever entered twice.
//
// With a data folder, memory changes first and the disk follows. What a client is told waits in its
// connection's outbox until the disk has caught up, so pipelined commands and all connections share syncs.
package broker

import (
	"context"
	"crypto/rand"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/gojms/gojms/internal/openwire"
)

const brokerName = "mqtest"

// ownLimits apply to data that the broker has already accepted, and may have added to.
var ownLimits = openwire.Limits{MaxFrameSize: math.MaxInt32}

// Broker is a message broker without a listener. Its methods are safe for concurrent use, except
// that [Broker.Start] and [Broker.Kill] must take turns.
type Broker struct {
	config  Config
	log     *slog.Logger
	id      openwire.BrokerID
	workers sync.WaitGroup

	mu      sync.Mutex
	running bool
	failure error         // why the data folder cannot be written
	halted  chan struct{} // closed when failure is set
	url     string
	cluster string

	connections map[*connection]struct{}
	byID        map[openwire.ConnectionID]*connection
	byClientID  map[string]*connection

	contents
	policies []*policy
	disk     *disk // nil without a data folder

	expiries minHeap[*entry, byExpiry]
	timer    *time.Timer
	alarm    int64 // when the timer fires, or 0

	touched []*backlog     // to dispatch from
	freed   []*destination // to let held-back sends into
	space   sync.Cond      // wakes the connections that flow control has stopped
	changed chan struct{}  // closed on any change, if someone is waiting

	ownSequence int64 // of the messages that the broker makes itself
	source      selectorSource
	faults      []*Fault
	taps        []*Tap
}

// contents is what a broker holds, and reads back from its data folder.
type contents struct {
	destinations map[name]*destination
	virtual      map[name][]*destination // the queues of each virtual topic
	virtualWild  []*destination          // the queues whose virtual topic is a wildcard
	seekers      []subscriber            // those that a new destination may match
	durables     map[durableKey]*subscription
	jobs         map[string]*job
	agenda       minHeap[*job, byDue]
	marks        *lru[openwire.ProducerID, int64]
	sequence     int64
	stored       int64 // bytes of persistent messages
}

func (b *Broker) emptyContents() {
	b.contents = contents{
		destinations: map[name]*destination{},
		virtual:      map[name][]*destination{},
		durables:     map[durableKey]*subscription{},
		jobs:         map[string]*job{},
		marks: &lru[openwire.ProducerID, int64]{
			limit:  markedProducers,
			forget: func(id openwire.ProducerID) { b.disk.deleteMark(id) },
		},
	}
	b.expiries.items = nil
}

// New returns a broker that is not yet running.
func New(config Config) *Broker {
	b := &Broker{
		config:      config,
		log:         config.Logger,
		id:          openwire.BrokerID("ID:" + brokerName + "-" + rand.Text()),
		connections: map[*connection]struct{}{},
		byID:        map[openwire.ConnectionID]*connection{},
		byClientID:  map[string]*connection{},
		policies:    newPolicies(config.Rules),
		halted:      make(chan struct{}),
	}
	if b.log == nil {
		b.log = slog.New(slog.DiscardHandler)
	}
	b.space.L = &b.mu
	b.emptyContents()
	return b
}

// Start lets clients in. While another broker holds the data folder, it waits within ctx.
func (b *Broker) Start(ctx context.Context) error {
	if b.config.Dir != "" {
		if err := b.load(ctx); err != nil {
			return err
		}
	}
	b.mu.Lock()
	defer b.unlock()
	if b.failure != nil {
		b.failure, b.halted = nil, make(chan struct{})
	}
	b.running = true
	return nil
}

// Kill stops the broker as SIGKILL would: links are cut, and only what ActiveMQ keeps on disk is
// there for the next Start. It returns once the broker's goroutines have ended.
func (b *Broker) Kill() error {
	b.mu.Lock()
	b.halt()
	disk := b.disk
	b.disk = nil
	b.forgetTransient()
	failure := b.failure
	b.unlock()

	b.workers.Wait()
	if disk == nil {
		return nil
	}
	if err := disk.store.Close(); failure == nil {
		return err
	}
	return failure
}

func (b *Broker) halt() {
	b.running = false
	for _, d := range b.destinations {
		d.waiting = nil
	}
	for c := range b.connections {
		c.cut()
	}
	if b.timer != nil {
		b.timer.Stop()
	}
	b.alarm = 0
}

// forgetTransient drops what a broker holds only in memory.
func (b *Broker) forgetTransient() {
	for _, d := range b.destinations {
		if isTemporary(d.name) {
			b.removeDestination(d)
		}
	}
	for _, q := range b.lastingBacklogs() {
		for _, e := range slices.Collect(q.all()) {
			if e.redeliveries = e.msg.RedeliveryCounter; !e.msg.Persistent {
				b.drop(e)
			}
		}
		q.reload()
		q.audit.reset()
	}
	for _, d := range b.destinations {
		d.counts, d.latest, d.retained = counts{}, nil, nil
	}
	for _, p := range b.policies {
		p.deadAudit.reset()
	}
}

// lastingBacklogs returns the backlogs of the queues and the durable subscriptions.
func (b *Broker) lastingBacklogs() []*backlog {
	var backlogs []*backlog
	for _, d := range b.destinations {
		if d.name.Type == openwire.TypeQueue {
			backlogs = append(backlogs, d.queue)
		}
	}
	for _, s := range b.durables {
		backlogs = append(backlogs, s.backlog)
	}
	return backlogs
}

// unlock finishes the work that an action has left, and releases the lock.
func (b *Broker) unlock() {
	b.settle()
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
	b.mu.Unlock()
}

func (b *Broker) settle() {
	for len(b.touched)+len(b.freed) > 0 {
		for i := 0; i < len(b.freed); i++ { //nolint:intrange // the list can grow
			b.admitWaiting(b.freed[i])
		}
		b.freed = b.freed[:0]
		for i := 0; i < len(b.touched); i++ { // so can this one
			q := b.touched[i]
			b.touched[i], q.touched = nil, false
			b.pump(q)
		}
		b.touched = b.touched[:0]
	}
	b.disk.submit()
	b.setAlarm()
}

func (b *Broker) touch(q *backlog) {
	if !q.touched {
		q.touched = true
		b.touched = append(b.touched, q)
	}
}

// until calls done, under the lock, after each change until it returns true.
func (b *Broker) until(ctx context.Context, done func() bool) error {
	for {
		b.mu.Lock()
		if done() {
			b.unlock()
			return nil
		}
		if b.changed == nil {
			b.changed = make(chan struct{})
		}
		changed := b.changed
		b.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Wait returns when ctx ends, or with the reason if the broker halts because it cannot write.
func (b *Broker) Wait(ctx context.Context) error {
	for {
		b.mu.Lock()
		failure, halted := b.failure, b.halted
		b.mu.Unlock()
		if failure != nil {
			return failure
		}
		select {
		case <-halted:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// ownMessageID numbers a message that the broker makes itself.
func (b *Broker) ownMessageID() openwire.MessageID {
	b.ownSequence++
	return openwire.MessageID{
		ProducerID:         openwire.ProducerID{ConnectionID: openwire.ConnectionID(b.id)},
		ProducerSequenceID: b.ownSequence,
	}
}
