package amqp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// link implements [jms.Link].
type link struct {
	wire     *wire
	client   *amqp091.Connection
	info     jms.LinkInfo
	events   jms.Events
	clientID string
	codec    codec

	queue *socket.Queue
	dead  chan struct{} // the socket is closed and cause is set
	cause error
	ended chan struct{} // Events.Lost has returned
	pumps sync.WaitGroup

	// The rest belongs to the worker.
	topology      topology
	publisher     publisher
	transaction   transaction
	subscriptions map[uint64]*subscription
	// unsynced holds the subscriptions with acknowledgements that the broker may not have read.
	unsynced map[*subscription]struct{}
	// acksWaiting is set while some of those have completions.
	acksWaiting bool
	// pings holds the completions of the pings in the present round, which share their round trips.
	pings []func(error)
}

// chore is work that the link gives to its own worker.
type chore func()

func (chore) Op() string { return "keep the link in order" }

func startLink(w *wire, info jms.LinkInfo, hello jms.Hello, clientID string) *link {
	l := &link{
		wire: w, client: w.client, info: info, events: hello.Events, clientID: clientID,
		codec: codec{
			linkName:  hello.Name,
			frameSize: w.client.Config.FrameSize,
			limits:    openwire.Limits{MaxNesting: w.conn.Options.MaxNesting},
		},
		queue: socket.NewQueue(), dead: make(chan struct{}), ended: make(chan struct{}),
		subscriptions: map[uint64]*subscription{},
		unsynced:      map[*subscription]struct{}{},
	}
	l.topology = newTopology(w.client, l.dead)
	l.publisher.link, l.transaction.link = l, l
	w.start(info, jms.Events{Blocked: l.events.Blocked, Lost: func(cause error) {
		l.cause = cause
		close(l.dead)
	}})
	go l.work()
	return l
}

func (l *link) Info() jms.LinkInfo { return l.info }

func (l *link) Submit(cmd jms.Command, done func(error)) {
	l.queue.Add(socket.Submission{Command: cmd, Done: done}, false)
}

// Close returns an error only if ctx made it cut the socket.
func (l *link) Close(ctx context.Context) (err error) {
	if ctx.Err() == nil {
		l.queue.Add(socket.Submission{Command: chore(l.goodbye)}, true)
	}
	select {
	case <-l.dead:
	case <-ctx.Done():
		err = l.wire.engine.Close(ctx)
	}
	<-l.ended
	return err
}

func (l *link) goodbye() {
	l.answerPings()
	l.topology.deleteTemps()
	_ = l.client.Close() // the link ends either way
}

func (l *link) down() bool {
	select {
	case <-l.dead:
		return true
	default:
		return l.client.IsClosed()
	}
}

// work is the worker.
func (l *link) work() {
	defer close(l.ended)
	renewals := time.NewTicker(tempLease / 5)
	defer renewals.Stop()
	var batch []socket.Submission
	for !l.down() {
		select {
		case <-l.dead:
		case <-l.publisher.answered():
			l.publisher.poll()
		case r, ok := <-l.publisher.returns.incoming:
			l.publisher.returns.note(r, ok)
		case <-renewals.C:
			l.Submit(chore(func() { l.complete(nil, l.topology.renewTemps()) }), nil)
		case <-l.queue.Ready():
			batch = l.queue.Take(batch)
			l.run(batch)
			clear(batch)
		}
	}
	l.queue.Discard()
	<-l.dead
	l.pumps.Wait()
	l.events.Lost(l.cause)
}

func (l *link) run(batch []socket.Submission) {
	l.topology.newRound()
	for _, s := range batch {
		if l.down() {
			return
		}
		switch cmd := s.Command.(type) {
		case *jms.Send:
			l.publisher.send(&cmd.Envelope, s.Done)
		case *jms.Ack:
			l.acknowledge(cmd, s.Done)
		case *jms.Ping:
			l.pings = append(l.pings, s.Done)
		default:
			l.publisher.drain()
			l.complete(s.Done, l.execute(cmd))
		}
	}
	if l.acksWaiting || len(l.pings) > 0 {
		l.publisher.drain()
		l.answerPings()
	}
}

// answerPings also completes the acknowledgements that wait.
func (l *link) answerPings() {
	var err error
	if heard := l.syncAcks(); !heard && len(l.pings) > 0 {
		err = l.topology.call((*channel).sync)
	}
	for _, done := range l.pings {
		l.complete(done, err)
	}
	l.pings = nil
}

// execute carries out a command whose answer the worker waits for.
func (l *link) execute(cmd jms.Command) error {
	switch cmd := cmd.(type) {
	case chore:
		cmd()
		return nil
	case *jms.Stage:
		return l.transaction.stage(cmd.Messages)
	case *jms.Commit:
		return l.transaction.commit(cmd.Acks)
	case *jms.Rollback:
		l.transaction.rollback()
		return nil
	case *jms.Subscribe:
		return l.subscribe(cmd)
	case *jms.Unsubscribe:
		return l.with(cmd.ID, (*subscription).end)
	case *jms.SetWindow:
		return l.with(cmd.Subscription, func(s *subscription) { s.setWindow(cmd) })
	case *jms.Pull:
		return l.with(cmd.Subscription, func(s *subscription) { s.pull(cmd.Wait) })
	case *jms.CreateTemp:
		return l.topology.createTemp(cmd.Destination)
	case *jms.DeleteTemp:
		return l.topology.deleteTemp(cmd.Destination)
	case *jms.DeleteDurable:
		return l.topology.deleteDurable(ownName("durable", l.clientID, cmd.Name))
	case *jms.CheckScheduler:
		return nil
	default:
		return l.topology.exec(cmd)
	}
}

// with runs fn on a subscription, unless that has ended.
func (l *link) with(id uint64, fn func(*subscription)) error {
	if s := l.subscriptions[id]; s != nil {
		fn(s)
	}
	return nil
}

// complete reports a command's result. Once the link is down an error is no answer of the broker's,
// so it is left to Events.Lost.
func (l *link) complete(done func(error), err error) {
	switch {
	case err == nil:
	case l.down():
		return
	case !errors.Is(err, jms.ErrRefused) && !errors.Is(err, jms.ErrOutcomeUnknown):
		err = fmt.Errorf("%w: %w", jms.ErrNotSent, err)
	}
	socket.Complete(l.events, done, err)
}
