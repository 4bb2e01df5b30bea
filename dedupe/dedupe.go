// Package dedupe is listener middleware that skips a message which has been handled already.
//
//	store, err := dedupe.NewSQL(ctx, manager)
//	listener.Handle(c, jms.Queue("payments"), book, dedupe.Use(store))
//
// With [SQL], the mark is written in the handler's own database transaction, so what the handler
// does there happens exactly once. [Memory] and package redisstore write the mark after the handler's
// work, so a crash between the two lets it run again.
//
// With any store, a handler that fails or crashes leaves no mark, copies that arrive at the same
// moment wait for the first, and a mark never stands for sends that the broker does not have.
package dedupe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/txmanager"
)

// Store remembers which keys have been handled. It is safe for concurrent use.
type Store interface {
	// Claim reserves key for the caller, and waits while another has it. If key is marked as handled,
	// it returns nil and no error. A claim lapses if its process dies.
	//
	// A key is 64 hexadecimal digits. Its mark is to be kept for the time given.
	Claim(ctx context.Context, key string, keep time.Duration) (Release, error)
}

// Release ends a claim, and marks its key if the message was handled. It is called once.
type Release func(ctx context.Context, handled bool) error

// releaseTimeout bounds the release of one delivery's claims, which outlives the handler's context.
const releaseTimeout = 10 * time.Second

// Use adds middleware to a listener, as [listener.Use] does, that skips and acknowledges each message
// whose key the store has for this listener. A batch handler gets the rest of its batch.
//
// Listeners share their marks, within a process or across several, if they have the same
// [listener.Name]. Unnamed ones share theirs if they have the same destination, selector and durable
// subscription (client id and name), except that each plain subscriber to a topic has its own.
//
// The handler runs in a transaction, which is the listener's if that is transacted. With [SQL], its
// direct sends fail with [ErrDirectSend]. With the other stores they commit before the mark is written.
// A transaction on another connection must lie inside this middleware, or each delivery fails.
//
// Start reports a bad option, and refuses [jms.ClientAck] and [jms.IndividualAck]: there a handler's
// return does not say that its work is done, and its Ack would not wait for the commit.
func Use(store Store, opts ...Option) listener.Option {
	s := settings{key: byID, keep: defaultExpiry}
	for _, opt := range opts {
		opt(&s)
	}
	return listener.UseFor(func(l *listener.Listener) (listener.Middleware, error) {
		f := &filter{settings: s, store: store, scope: scopeOf(l), manager: txmanager.New(l.Connection())}
		if err := f.suits(l); err != nil {
			return nil, fmt.Errorf("dedupe: %w", err)
		}
		return func(next listener.Handler) listener.Handler {
			f.next = next
			return f.handle
		}, nil
	})
}

var errForeignTx = errors.New("dedupe: a transaction on another connection would commit after the mark, " +
	"which could lose its sends: put dedupe.Use before that manager's middleware")

// filter is the middleware of one listener.
type filter struct {
	settings
	store   Store
	scope   string
	manager *txmanager.Manager
	next    listener.Handler
}

func (f *filter) suits(l *listener.Listener) error {
	switch store, isSQL := f.store.(*SQL); {
	case f.store == nil, isSQL && store == nil, f.key == nil:
		return errors.New("the store or the key function is nil")
	case f.keep < time.Millisecond:
		return fmt.Errorf("the expiry must be at least 1ms, not %v", f.keep)
	case l.AckMode() == jms.ClientAck, l.AckMode() == jms.IndividualAck:
		return fmt.Errorf("in mode %v a message could be lost: leave acknowledging to the listener", l.AckMode())
	case isSQL && store.manager.Connection() != l.Connection():
		return errors.New("the listener and the store's manager are on different connections")
	}
	return nil
}

func (f *filter) handle(ctx context.Context, d listener.Delivery) error {
	if f.manager.InForeignTx(ctx) {
		return errForeignTx
	}
	keys, err := f.keys(d.Messages)
	if err != nil {
		return fmt.Errorf("dedupe: %w", err)
	}

	var skipped []*jms.Message
	run := func(ctx context.Context) (err error) {
		skipped, err = f.run(ctx, d, keys)
		return err
	}
	if store, ok := f.store.(*SQL); ok {
		err = store.transact(ctx, run)
	} else {
		err = f.manager.Do(ctx, run)
	}
	if err == nil && f.onDuplicate != nil {
		for _, msg := range skipped {
			f.onDuplicate(ctx, msg)
		}
	}
	return err
}

// run claims the keys, and hands over the first message of each that is new. It returns the others.
func (f *filter) run(ctx context.Context, d listener.Delivery, keys []string) (skipped []*jms.Message, _ error) {
	var claims []Release
	release := func(handled bool) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
		defer cancel()
		for _, claim := range claims {
			if err := claim(ctx, handled); err != nil { // to fail the message would only repeat its work
				d.Listener.Connection().Logger().ErrorContext(ctx, "gojms: dedupe could not end a claim",
					"listener", d.Listener.Name(), "handled", handled, "error", err)
			}
		}
	}
	succeeded := false
	defer func() {
		if !succeeded {
			release(false)
		}
	}()

	fresh := make(map[string]bool, len(keys))
	for _, key := range keys {
		fresh[key] = false
	}
	for _, key := range slices.Sorted(maps.Keys(fresh)) { // in one order, so that batches cannot deadlock
		claim, err := f.store.Claim(ctx, key, f.keep)
		if err != nil {
			return nil, fmt.Errorf("dedupe: claim the message: %w", err)
		}
		if claim != nil {
			claims, fresh[key] = append(claims, claim), true
		}
	}
	all := d.Messages
	d.Messages = nil
	for i, msg := range all {
		if fresh[keys[i]] {
			d.Messages, fresh[keys[i]] = append(d.Messages, msg), false
		} else {
			skipped = append(skipped, msg)
		}
	}
	if len(d.Messages) == 0 {
		return skipped, nil
	}

	if err := f.next(ctx, d); err != nil {
		return nil, err
	}
	succeeded = true
	if _, ok := f.store.(*SQL); !ok { // that has nothing to release, so a listener need not wait for its commit
		d.Listener.Connection().Tx(ctx).OnEnd(func(outcome error) { release(outcome == nil) })
	}
	return skipped, nil
}
