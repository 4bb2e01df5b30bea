package dedupe

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/gojms/gojms/internal/sqltable"
	"github.com/gojms/gojms/txmanager"
)

// ErrDirectSend is the failure of a send, or a reply, from a handler under a [SQL] store. If the
// database committed and the broker did not, the redelivery would be skipped and the send lost.
var ErrDirectSend = errors.New("a handler under dedupe's SQL store cannot send directly, since a crash could lose the message: send it through package outbox")

var layout = sqltable.Layout{
	Format:  "dedupe/1",
	Columns: []string{"digest VARCHAR(64) PRIMARY KEY", "expires_at BIGINT NOT NULL"},
	Index:   "expires_at",
}

// Expired marks are deleted as new ones are written: up to purgeRows after every purgeEvery claims.
const purgeEvery, purgeRows = 250, 500

// SQL is a [Store] in PostgreSQL, MySQL, MariaDB or SQLite. [Use] runs the handler in a
// transaction of the store's manager, and writes the mark in it. The handler reaches it through
// [txmanager.Manager.SQL].
type SQL struct {
	manager *txmanager.Manager
	table   *sqltable.Table
	// untilPurge counts down the claims before the next purge.
	untilPurge atomic.Int64
}

// SQLOption is a setting for [NewSQL].
type SQLOption func(*sqlSettings)

type sqlSettings struct{ table string }

// Table names the table, with a schema and a dot in front if need be. The default is gojms_dedupe.
func Table(name string) SQLOption { return func(s *sqlSettings) { s.table = name } }

// NewSQL opens the store in m's database, and creates its tables if they are missing.
// They are described in docs/exactly-once.md.
func NewSQL(ctx context.Context, m *txmanager.Manager, opts ...SQLOption) (*SQL, error) {
	if m == nil || m.DB() == nil {
		return nil, errors.New("dedupe: needs a manager made with txmanager.WithDB")
	}
	s := sqlSettings{table: "gojms_dedupe"}
	for _, opt := range opts {
		opt(&s)
	}
	table, err := sqltable.Open(ctx, m.DB(), s.table, layout)
	if err != nil {
		return nil, fmt.Errorf("dedupe: %w", err)
	}
	return &SQL{manager: m, table: table}, nil
}

// transact calls fn in a database transaction, in which it cannot send.
func (s *SQL) transact(ctx context.Context, fn func(context.Context) error) error {
	conn := s.manager.Connection()
	for s.untilPurge.Load() <= 0 {
		s.untilPurge.Add(purgeEvery)
		if _, err := s.purge(ctx); err != nil {
			conn.Logger().WarnContext(ctx, "gojms: dedupe could not delete expired marks", "error", err)
			break
		}
	}
	return s.manager.Do(ctx, func(ctx context.Context) error {
		tx := conn.Tx(ctx)
		tx.ForbidSends(ErrDirectSend)
		defer tx.ForbidSends(nil)
		return fn(ctx)
	}, txmanager.Required()) // whatever the manager's default, so that outer middleware's work commits with the mark
}

// Claim implements [Store], by writing the mark in the database transaction that ctx carries.
// So that transaction's end decides, and the Release does nothing.
func (s *SQL) Claim(ctx context.Context, key string, keep time.Duration) (Release, error) {
	tx := s.manager.SQL(ctx)
	if tx == nil {
		return nil, fmt.Errorf("%w on the store's database", txmanager.ErrNoTransaction)
	}
	s.untilPurge.Add(-1)
	fresh, err := s.mark(ctx, tx, key, keep.Milliseconds())
	if err != nil || !fresh {
		return nil, err
	}
	return func(context.Context, bool) error { return nil }, nil
}

// mark inserts key, or renews it if it has expired, and reports whether it did either. The unique key
// makes it wait for any other open transaction that has done so.
func (s *SQL) mark(ctx context.Context, tx sqltable.Querier, key string, millis int64) (bool, error) {
	const insert = "INSERT INTO {table} (digest, expires_at) VALUES (?, {now} + ?) "
	if s.table.Dialect != sqltable.MySQL {
		n, err := s.table.Exec(ctx, tx, insert+
			"ON CONFLICT (digest) DO UPDATE SET expires_at = excluded.expires_at WHERE {table}.expires_at <= {now}", key, millis)
		return n == 1, err
	}
	// MySQL counts 1 for an insert and 2 for a change. An unchanged row is 0 or 1, as the client
	// chooses, so the row is always changed.
	n, err := s.table.Exec(ctx, tx, insert+"ON DUPLICATE KEY UPDATE expires_at = expires_at ^ 1", key, millis)
	if err == nil && n != 1 {
		n, err = s.table.Exec(ctx, tx, "UPDATE {table} SET expires_at = {now} + ? WHERE digest = ? AND expires_at <= {now}", millis, key)
	}
	return n == 1, err
}

// Purge deletes all expired marks. It is rarely needed, since they are deleted as messages arrive.
func (s *SQL) Purge(ctx context.Context) error {
	for {
		switch more, err := s.purge(ctx); {
		case err != nil:
			return fmt.Errorf("dedupe: delete expired marks: %w", err)
		case !more:
			return nil
		}
	}
}

// purge deletes some expired marks. It finds them first, so that it locks no others.
func (s *SQL) purge(ctx context.Context) (more bool, _ error) {
	var q sqltable.Querier = s.table.DB
	if tx := s.manager.SQL(ctx); tx != nil { // the pool may have no second connection
		q = tx
	}
	keys, err := s.table.Select(ctx, q, func(key *string) []any { return []any{key} },
		"SELECT digest FROM {table} WHERE expires_at <= {now} ORDER BY expires_at LIMIT ?", purgeRows)
	if err != nil || len(keys) == 0 {
		return false, err
	}
	args := make([]any, len(keys))
	for i, key := range keys {
		args[i] = key
	}
	return len(keys) == purgeRows, s.table.Delete(ctx, q, "digest", args, "expires_at <= {now}")
}
