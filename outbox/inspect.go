package outbox

import (
	"context"
	"fmt"
	"time"
)

// Stats counts what the table holds.
type Stats struct {
	// Pending messages are still to be relayed. Parked ones wait for [Outbox.Retry] or [Outbox.Discard].
	Pending, Parked int
	// Oldest is how long the oldest pending message has been stored.
	Oldest time.Duration
}

// Stats reads the whole table.
func (o *Outbox) Stats(ctx context.Context) (Stats, error) {
	var s Stats
	var millis int64
	err := o.table.DB.QueryRowContext(ctx, o.table.SQL(`SELECT COUNT(CASE WHEN NOT parked THEN 1 END), COUNT(CASE WHEN parked THEN 1 END),
		COALESCE({now} - MIN(CASE WHEN NOT parked THEN stored_at END), 0) FROM {table}`)).Scan(&s.Pending, &s.Parked, &millis)
	if err != nil {
		return Stats{}, fmt.Errorf("outbox: count the messages: %w", err)
	}
	s.Oldest = time.Duration(millis) * time.Millisecond
	return s, nil
}

// Failure describes a stored message that could not be relayed.
type Failure struct {
	ID string
	// Destination is as [jms.Destination.String] writes it.
	Destination string
	// Cause is the text of the last error.
	Cause string
	// Attempts counts the refusals. Outages and full queues are not counted.
	Attempts int
	// Parked means that the relay has given up, and lets later messages pass. Otherwise it will try
	// again, and holds back the later messages for this destination.
	Parked bool
}

// Failures returns the oldest messages that have failed, up to limit.
func (o *Outbox) Failures(ctx context.Context, limit int) ([]Failure, error) {
	fields := func(f *Failure) []any { return []any{&f.ID, &f.Destination, &f.Cause, &f.Attempts, &f.Parked} }
	failures, err := o.table.Select(ctx, o.table.DB, fields,
		"SELECT message_id, destination, failure, attempts, parked FROM {table} WHERE failure IS NOT NULL ORDER BY seq LIMIT ?", max(limit, 0))
	if err != nil {
		return nil, fmt.Errorf("outbox: list the failures: %w", err)
	}
	return failures, nil
}

// Retry gives a message that has failed a new set of attempts, starting now. It is an error if no
// such message has that id.
func (o *Outbox) Retry(ctx context.Context, id string) error {
	return o.changeFailed(ctx, "retry", id, func(r row) error { return o.table.revive(ctx, r) })
}

// Discard deletes a message that has failed. It is an error if no such message has that id.
func (o *Outbox) Discard(ctx context.Context, id string) error {
	return o.changeFailed(ctx, "discard", id, func(r row) error { return o.table.remove(ctx, []row{r}) })
}

// changeFailed finds the rows before it changes them, so that it locks no others.
func (o *Outbox) changeFailed(ctx context.Context, verb, id string, change func(row) error) error {
	defer o.Wake()
	rows, err := o.table.Select(ctx, o.table.DB, func(r *row) []any { return []any{&r.seq} },
		"SELECT seq FROM {table} WHERE failure IS NOT NULL AND message_id = ?", id)
	if err == nil && len(rows) == 0 {
		return fmt.Errorf("outbox: %s %q: no message with that id has failed", verb, id)
	}
	for i := 0; err == nil && i < len(rows); i++ {
		err = change(rows[i])
	}
	if err != nil {
		return fmt.Errorf("outbox: %s %q: %w", verb, id, err)
	}
	return nil
}
