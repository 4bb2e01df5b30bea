package template

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/gojms/gojms/jms"
)

// inbox consumes replies, and hands each to the request that waits for it.
type inbox struct {
	// ready is closed once the fields up to mu are set.
	ready    chan struct{}
	err      error
	queue    jms.Destination
	session  *jms.Session
	consumer *jms.Consumer

	mu      sync.Mutex
	waiting map[string]chan *jms.Message // by correlation id, and by message id
}

type inboxKey struct {
	conn  *jms.Connection
	queue jms.Destination // zero for the temporary one
}

// inboxes maps an inboxKey to its *inbox, until the connection ends. They belong to the connection
// so that templates can be made freely, with no pile of queues and no theft of each other's replies.
var inboxes sync.Map

// inboxFor returns the inbox that the reply to request will reach, and what to call after the wait.
func inboxFor(ctx context.Context, conn *jms.Connection, queue jms.Destination, request *jms.Message) (*inbox, func(), error) {
	if !queue.IsZero() && request.CorrelationID() != request.ID() {
		caps, err := conn.Capabilities(ctx)
		if err != nil {
			return nil, nil, err
		}
		if caps.Selectors { // the shared inbox would not select this reply
			return privateInbox(ctx, conn, queue, request)
		}
	}
	box, err := sharedInbox(ctx, inboxKey{conn, queue})
	return box, func() {}, err
}

func privateInbox(ctx context.Context, conn *jms.Connection, queue jms.Destination, request *jms.Message) (*inbox, func(), error) {
	box := &inbox{queue: queue}
	selector := fmt.Sprintf("JMSCorrelationID IN (%s, %s)", quote(request.CorrelationID()), quote(request.ID()))
	if err := box.subscribe(ctx, conn, jms.ConsumerConfig{Selector: selector}); err != nil {
		return nil, nil, err
	}
	go box.dispatch(conn)
	return box, func() { _ = box.session.Close(ctx) }, nil // at worst it ends in the background
}

func sharedInbox(ctx context.Context, key inboxKey) (*inbox, error) {
	found, ok := inboxes.Load(key)
	if !ok {
		fresh := &inbox{ready: make(chan struct{}), queue: key.queue}
		if found, ok = inboxes.LoadOrStore(key, fresh); !ok {
			go fresh.serve(key)
		}
	}
	box := found.(*inbox)
	select {
	case <-box.ready:
		return box, box.err
	case <-ctx.Done():
		if down := key.conn.Status().Err; down != nil {
			return nil, fmt.Errorf("%w: %w: %w", ctx.Err(), jms.ErrDisconnected, down)
		}
		return nil, ctx.Err()
	}
}

// serve is the life of a shared inbox. It opens under no caller's context, since all wait for it.
func (b *inbox) serve(key inboxKey) {
	if b.err = b.open(context.Background(), key.conn); b.err != nil {
		inboxes.Delete(key)
		close(b.ready)
		return
	}
	close(b.ready)
	b.dispatch(key.conn)
	inboxes.Delete(key)
}

func (b *inbox) open(ctx context.Context, conn *jms.Connection) (err error) {
	var cfg jms.ConsumerConfig
	if b.queue.IsZero() {
		if b.queue, err = conn.TempQueue(ctx); err != nil {
			return err
		}
		if err = b.subscribe(ctx, conn, cfg); err != nil {
			_ = conn.DeleteTemp(ctx, b.queue) // at worst it goes with the connection
		}
		return err
	}
	caps, err := conn.Capabilities(ctx)
	if err != nil {
		return err
	}
	if caps.Selectors {
		id := conn.NewID()
		prefix := id[:strings.LastIndexByte(id, ':')+1]
		pattern := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(prefix) + "%"
		cfg.Selector = "JMSCorrelationID LIKE " + quote(pattern) + " ESCAPE '!'"
	} else {
		cfg.Exclusive = caps.Exclusive // a second process would drop this one's replies
	}
	return b.subscribe(ctx, conn, cfg)
}

// quote returns text as a selector's string literal.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// replyPrefetch is generous because replies are handed on as fast as they come.
const replyPrefetch = 1000

func (b *inbox) subscribe(ctx context.Context, conn *jms.Connection, cfg jms.ConsumerConfig) (err error) {
	b.waiting = map[string]chan *jms.Message{}
	cfg.Prefetch = new(replyPrefetch)
	b.session, b.consumer, err = subscribe(ctx, conn, b.queue, cfg)
	return err
}

// subscribe opens a consumer whose messages need no care once they are received.
func subscribe(ctx context.Context, conn *jms.Connection, queue jms.Destination, cfg jms.ConsumerConfig) (*jms.Session, *jms.Consumer, error) {
	session, err := conn.NewSession(jms.DupsOKAck)
	if err != nil {
		return nil, nil, err
	}
	consumer, err := session.NewConsumer(ctx, queue, cfg)
	if err != nil {
		_ = session.Close(ctx) // it has nothing to close
		return nil, nil, err
	}
	return session, consumer, nil
}

// dispatch runs until the consumer ends.
func (b *inbox) dispatch(conn *jms.Connection) {
	for {
		msg, err := b.consumer.Receive(context.Background())
		if err != nil {
			return
		}
		b.mu.Lock()
		reply := b.waiting[msg.CorrelationID()]
		b.mu.Unlock()
		select {
		case reply <- msg:
		default:
			conn.Logger().Debug("gojms: dropped a reply that no request waits for", "correlation_id", msg.CorrelationID())
		}
	}
}

// expect returns the channel on which the reply to request will come.
func (b *inbox) expect(request *jms.Message) (<-chan *jms.Message, error) {
	reply := make(chan *jms.Message, 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting[request.CorrelationID()] != nil {
		return nil, fmt.Errorf("another request is waiting under correlation id %.200q", request.CorrelationID())
	}
	b.waiting[request.CorrelationID()], b.waiting[request.ID()] = reply, reply
	return reply, nil
}

func (b *inbox) forget(request *jms.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.waiting, request.CorrelationID())
	delete(b.waiting, request.ID())
}
