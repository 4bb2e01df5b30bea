package outbox

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gojms/gojms/jms"
)

// batchBytes bounds one broker transaction, in ActiveMQ's measure, which adds 1 KiB to each message.
// Uncommitted messages count against a queue's memory, so a larger one could wait for itself.
const batchBytes, messageOverhead = 256 << 10, 1 << 10

// deliver sends the rows of one destination in order, and stops at the first that fails.
func deliver(ctx context.Context, conn *jms.Connection, rows []row) (sent int, err error) {
	dest, err := jms.ParseDestination(rows[0].destination)
	if err != nil {
		return 0, err
	}
	for limit := len(rows); sent < len(rows); {
		batch, err := nextBatch(rows[sent:min(sent+limit, len(rows))])
		if err == nil {
			err = send(ctx, conn, dest, batch)
		}
		switch {
		case err == nil:
			sent += len(batch)
		case len(batch) <= 1 || passing(err):
			return sent, err
		default:
			limit = len(batch) / 2 // close in on the message that is refused
		}
	}
	return sent, nil
}

// nextBatch decodes as many of the first rows as can share a transaction. A message goes alone if it
// has failed before, or is scheduled: ActiveMQ stores those only after their transaction's commit.
func nextBatch(rows []row) (batch []*jms.Message, _ error) {
	size := 0
	for _, r := range rows {
		if size += messageOverhead + len(r.message); len(batch) > 0 && size > batchBytes {
			break
		}
		msg, err := decode(r.id, r.message)
		alone := err != nil || r.retryAt != 0 || scheduled(msg)
		switch {
		case alone && len(batch) > 0:
			return batch, nil
		case err != nil:
			return nil, err
		case alone:
			return []*jms.Message{msg}, nil
		}
		batch = append(batch, msg)
	}
	return batch, nil
}

func scheduled(msg *jms.Message) bool {
	e, _ := msg.Envelope() // it is decoded already
	for name := range e.Properties {
		if strings.HasPrefix(name, "AMQ_SCHEDULED_") {
			return true
		}
	}
	return e.Schedule != nil
}

// send waits for the broker's confirmation, which Connection.Send does not do under jms.useAsyncSend.
func send(ctx context.Context, conn *jms.Connection, dest jms.Destination, batch []*jms.Message) error {
	ctx = conn.WithoutTx(ctx)
	if scheduled(batch[0]) {
		return conn.SendConfirmed(ctx, dest, batch[0])
	}
	return conn.SendBatch(ctx, dest, batch)
}

var passingErrors = []error{
	jms.ErrDisconnected, jms.ErrBlocked, jms.ErrClosed, jms.ErrAuthentication, context.DeadlineExceeded, context.Canceled,
}

// passing reports whether err says nothing against the message: the broker is away, slow or full.
func passing(err error) bool {
	if refusal, ok := errors.AsType[*jms.BrokerError](err); ok && strings.HasSuffix(refusal.Class, "ResourceAllocationException") {
		return true
	}
	return slices.ContainsFunc(passingErrors, func(target error) bool { return errors.Is(err, target) })
}
