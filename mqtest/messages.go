package mqtest

import (
	"context"
	"fmt"

	"github.com/gojms/gojms/internal/broker"
	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
)

// Publish puts messages on a destination as a client's sends would, except that no limit holds them
// back. It is how a test seeds a queue. A message keeps any id that it has. Publish returns once they
// are stored.
func (b *Broker) Publish(dest jms.Destination, messages ...*jms.Message) error {
	encoded := make([]*openwire.Message, len(messages))
	for i, m := range messages {
		var err error
		if encoded[i], err = encode(dest, m); err != nil {
			return failed("publish to", dest, err)
		}
	}
	return failed("publish to", dest, b.engine.Publish(encoded))
}

func failed(op string, dest jms.Destination, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("mqtest: %s %s: %w", op, dest, err)
}

func needQueue(op string, dest jms.Destination) error {
	if dest.IsQueue() {
		return nil
	}
	return fmt.Errorf("mqtest: %s %q: it is not a queue", op, dest)
}

// Take waits until a queue has n messages that no consumer holds, then consumes and returns them.
// If ctx ends first, it takes none. For a topic, or a queue that has consumers, use [Broker.Watch].
func (b *Broker) Take(ctx context.Context, queue jms.Destination, n int) ([]*jms.Message, error) {
	if err := needQueue("take from", queue); err != nil {
		return nil, err
	}
	messages, have, err := b.engine.Take(ctx, queue, max(0, n))
	return decode(messages), shortOf(err, queue, n, "messages", have)
}

// Peek returns up to limit of a queue's messages, or all if limit is negative, in the order of
// delivery. It includes those in flight, and consumes none.
func (b *Broker) Peek(queue jms.Destination, limit int) []*jms.Message {
	return decode(b.engine.Peek(queue, limit))
}

// DeadLetters returns the messages that are now on any dead-letter queue. To wait for one, use
// [Broker.Take] or [Broker.WaitDepth] on [jms.DefaultDeadLetterQueue].
func (b *Broker) DeadLetters() []*jms.Message { return decode(b.engine.DeadLetters()) }

// Purge deletes all of a queue's messages, and returns how many there were.
func (b *Broker) Purge(queue jms.Destination) (int, error) {
	if err := needQueue("purge", queue); err != nil {
		return 0, err
	}
	n, err := b.engine.Purge(queue)
	return n, failed("purge", queue, err)
}

// Retry moves the dead letters on a queue back to where they came from: those with the given ids,
// or all. One from a topic goes to all of its subscribers again. Retry leaves any that a consumer
// holds, or whose source is unknown or a topic where no subscriber selects it. It returns how many
// it moved.
func (b *Broker) Retry(queue jms.Destination, ids ...string) (int, error) {
	if err := needQueue("retry", queue); err != nil {
		return 0, err
	}
	n, err := b.engine.Retry(queue, ids)
	return n, failed("retry", queue, err)
}

// Watcher records the messages that arrive at a destination, without consuming them.
type Watcher struct {
	tap  *broker.Tap
	dest jms.Destination
}

// Watch records each message that arrives at a queue or topic from now on: after its commit or
// delay, and not if it is dropped as a duplicate. Dest may have wildcards. Restarts do not end it.
func (b *Broker) Watch(dest jms.Destination) *Watcher {
	return &Watcher{tap: b.engine.Tap(dest), dest: dest}
}

// Next waits for the next n messages. If ctx ends first, it keeps those that came for the next call.
func (w *Watcher) Next(ctx context.Context, n int) ([]*jms.Message, error) {
	messages, have, err := w.tap.Next(ctx, max(0, n))
	return decode(messages), shortOf(err, w.dest, n, "new messages", have)
}

// Close stops the recording. Only a broker that runs for long needs it.
func (w *Watcher) Close() { w.tap.Close() }
