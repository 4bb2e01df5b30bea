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
	conn *jms.Connection
	// ready is closed once the fields up to mu are set.
	ready    chan struct{}
	err      error
	queue    jms.Destination
	prefix   string // of the correlation ids that consumer selects
	consumer *jms.Consumer

	mu      sync.Mutex
	waiting map[string]*waiter // by correlation id, and by message id
}

type waiter struct {
	request *jms.Message
	reply   chan *jms.Message
}

type inboxKey struct {
	conn  *jms.Connection
	queue jms.Destination // zero for the temporary one
}

// inboxes maps an inboxKey to its *inbox, until the connection ends. They belong to the connection
// so that templates can be made freely, with no pile of queues and no theft of each other's replies.
var inboxes sync.Map

// inboxOf opens the inbox on first use.
func inboxOf(ctx context.Context, key inboxKey) (*inbox, error) {
	found, ok := inboxes.Load(key)
	if !ok {
		fresh := &inbox{conn: key.conn, queue: key.queue, ready: make(chan struct{}), waiting: map[string]*waiter{}}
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

// serve is the life of an inbox. It opens under no caller's context, since all wait for it.
func (b *inbox) serve(key inboxKey) {
	if b.err = b.open(context.Background()); b.err != nil {
		inboxes.Delete(key)
		close(b.ready)
		return
	}
	close(b.ready)
	b.dispatch(b.consumer)
	inboxes.Delete(key)
}

func (b *inbox) open(ctx context.Context) (err error) {
	if b.queue.IsZero() {
		if b.queue, err = b.conn.TempQueue(ctx); err != nil {
			return err
		}
		if _, b.consumer, err = subscribe(ctx, b.conn, b.queue, ""); err != nil {
			_ = b.conn.DeleteTemp(ctx, b.queue) // at worst it goes with the connection
		}
		return err
	}
	caps, err := b.conn.Capabilities(ctx)
	if err != nil {
		return err
	}
	var selector string
	if caps.Selectors {
		id := b.conn.NewID()
		// Its last four numbers are all that it does not share with the broker's ids for the requests.
		parts := strings.SplitAfter(id, ":")
		b.prefix = strings.Join(parts[:len(parts)-4], "")
		pattern := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(b.prefix) + "%"
		selector = "JMSCorrelationID LIKE " + quote(pattern) + " ESCAPE '!'"
	}
	_, b.consumer, err = subscribe(ctx, b.conn, b.queue, selector)
	return err
}

// quote returns text as a selector's string literal.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// subscribe opens a consumer whose messages need no care once they are received. Its prefetch is
// generous, because they are taken as fast as they come.
func subscribe(ctx context.Context, conn *jms.Connection, queue jms.Destination, selector string) (*jms.Session, *jms.Consumer, error) {
	session, err := conn.NewSession(jms.DupsOKAck)
	if err != nil {
		return nil, nil, err
	}
	consumer, err := session.NewConsumer(ctx, queue, jms.ConsumerConfig{Selector: selector, Prefetch: new(1000)})
	if err != nil {
		_ = session.Close(ctx) // it has nothing to close
		return nil, nil, err
	}
	return session, consumer, nil
}

// dispatch runs until the consumer ends.
func (b *inbox) dispatch(consumer *jms.Consumer) {
	for {
		msg, err := consumer.Receive(context.Background())
		if err != nil {
			return
		}
		select {
		case b.replyFor(msg.CorrelationID()) <- msg:
		default:
			b.conn.Logger().Debug("gojms: dropped a reply that no request waits for", "correlation_id", msg.CorrelationID())
		}
	}
}

// replyFor returns the channel of the request that waits under an id, or nil. A responder that is
// not gojms sees the broker's id for the request, which is known only once that has been written.
func (b *inbox) replyFor(id string) chan<- *jms.Message {
	b.mu.Lock()
	defer b.mu.Unlock()
	if w := b.waiting[id]; w != nil {
		return w.reply
	}
	for _, w := range b.waiting {
		if w.request.BrokerID() == id {
			return w.reply
		}
	}
	return nil
}

// expect returns the channel on which the reply to request will come, and what to call after the wait.
func (b *inbox) expect(ctx context.Context, request *jms.Message) (<-chan *jms.Message, func(), error) {
	reply, id, correlationID := make(chan *jms.Message, 1), request.ID(), request.CorrelationID()
	b.mu.Lock()
	if b.waiting[correlationID] != nil {
		b.mu.Unlock()
		return nil, nil, fmt.Errorf("another request is waiting under correlation id %.200q", correlationID)
	}
	w := &waiter{request, reply}
	b.waiting[correlationID], b.waiting[id] = w, w
	b.mu.Unlock()
	forget := func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.waiting, correlationID)
		delete(b.waiting, id)
	}
	if strings.HasPrefix(correlationID, b.prefix) {
		return reply, forget, nil
	}

	// The inbox's selector does not match the caller's own correlation id, so that needs a consumer.
	session, consumer, err := subscribe(ctx, b.conn, b.queue, "JMSCorrelationID = "+quote(correlationID))
	if err != nil {
		forget()
		return nil, nil, err
	}
	go b.dispatch(consumer)
	return reply, func() {
		_ = session.Close(ctx) // at worst it ends in the background
		forget()
	}, nil
}
