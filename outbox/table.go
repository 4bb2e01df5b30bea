package outbox

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/gojms/gojms/internal/sqltable"
)

// A row is deleted once the broker has its message. So the relay keeps no position, and a row that
// commits after one with a higher number is still found.
var layout = sqltable.Layout{
	Format: "outbox/1",
	Columns: []string{
		"seq {serial}",
		"message_id TEXT NOT NULL",
		"destination TEXT NOT NULL",
		"message {bytes} NOT NULL",
		"stored_at BIGINT NOT NULL",
		"attempts INTEGER NOT NULL DEFAULT 0",
		"retry_at BIGINT NOT NULL DEFAULT 0",
		"parked BOOLEAN NOT NULL DEFAULT FALSE",
		"failure TEXT",
	},
	Index: "retry_at",
	Meta:  []string{"relay VARCHAR(64) NOT NULL DEFAULT ''", "lease_until BIGINT NOT NULL DEFAULT 0"},
}

// table has the relay's statements.
type table struct{ *sqltable.Table }

// row is a stored message.
type row struct {
	seq         int64
	id          string
	destination string
	message     []byte
	size        int
	attempts    int
	retryAt     int64 // 0 unless it has failed
}

// due returns the oldest rows that may be sent now, with only their seq and size. A row that waits
// for another attempt holds back its destination, as do the busy ones.
func (t table) due(ctx context.Context, limit int, busy []any) ([]row, error) {
	query := `SELECT seq, LENGTH(message) FROM {table} WHERE NOT parked
		AND destination NOT IN (SELECT destination FROM {table} WHERE retry_at > {now})`
	if len(busy) > 0 {
		query += " AND destination NOT IN (" + sqltable.Arguments(len(busy)) + ")"
	}
	fields := func(r *row) []any { return []any{&r.seq, &r.size} }
	return t.Select(ctx, t.DB, fields, query+" ORDER BY seq LIMIT "+strconv.Itoa(limit), busy...)
}

// load returns the whole of those rows that still exist.
func (t table) load(ctx context.Context, rows []row) ([]row, error) {
	fields := func(r *row) []any { return []any{&r.seq, &r.id, &r.destination, &r.message, &r.attempts, &r.retryAt} }
	return t.Select(ctx, t.DB, fields,
		"SELECT seq, message_id, destination, message, attempts, retry_at FROM {table} WHERE seq IN ("+sqltable.Arguments(len(rows))+") ORDER BY seq",
		seqs(rows)...)
}

func (t table) remove(ctx context.Context, rows []row) error {
	return t.Delete(ctx, t.DB, "seq", seqs(rows), "TRUE")
}

func seqs(rows []row) []any {
	list := make([]any, len(rows))
	for i, r := range rows {
		list[i] = r.seq
	}
	return list
}

// revive forgets that a row has failed.
func (t table) revive(ctx context.Context, r row) error {
	_, err := t.Exec(ctx, t.DB, "UPDATE {table} SET attempts = 0, failure = NULL, retry_at = 0, parked = FALSE WHERE seq = ?", r.seq)
	return err
}

// postpone records a failure, and holds the row's destination back for the given time.
func (t table) postpone(ctx context.Context, r row, cause error, wait time.Duration) error {
	_, err := t.Exec(ctx, t.DB, "UPDATE {table} SET attempts = ?, failure = ?, retry_at = {now} + ? WHERE seq = ?",
		r.attempts, storable(cause), wait.Milliseconds(), r.seq)
	return err
}

// park records a failure, and takes the row out of the relay's way.
func (t table) park(ctx context.Context, r row, cause error) error {
	_, err := t.Exec(ctx, t.DB, "UPDATE {table} SET attempts = ?, failure = ?, retry_at = 0, parked = TRUE WHERE seq = ?",
		r.attempts, storable(cause), r.seq)
	return err
}

// storable returns an error's text in a form that every database takes.
func storable(err error) string {
	text := err.Error()
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), 2000)], "\x00", "?"), "?")
}

// hold takes the lease for a relay, or renews it, and reports whether the relay has it.
func (t table) hold(ctx context.Context, relay string, term time.Duration) (bool, error) {
	n, err := t.Exec(ctx, t.DB, "UPDATE {meta} SET relay = ?, lease_until = {now} + ? WHERE id = 1 AND (relay = ? OR lease_until <= {now})",
		relay, term.Milliseconds(), relay)
	return n > 0, err
}

func (t table) release(ctx context.Context, relay string) error {
	_, err := t.Exec(ctx, t.DB, "UPDATE {meta} SET relay = '', lease_until = 0 WHERE id = 1 AND relay = ?", relay)
	return err
}
