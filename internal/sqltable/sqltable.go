// Package sqltable opens the tables of packages dedupe and outbox, on PostgreSQL, MySQL, MariaDB
// and SQLite, through whichever driver the program has chosen.
package sqltable

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"
)

// Dialect is a family of databases.
type Dialect uint8

// The dialects. MySQL includes MariaDB.
const (
	PostgreSQL Dialect = iota
	MySQL
	SQLite
)

// words are what differs between the dialects. {now} is the database's clock in Unix milliseconds,
// so that the clocks of its clients need not agree.
var words = [...][]string{
	PostgreSQL: {
		"{now}", "CAST(EXTRACT(EPOCH FROM statement_timestamp()) * 1000 AS BIGINT)",
		"{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
		"{bytes}", "BYTEA",
	},
	MySQL: {
		"{now}", "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)",
		"{serial}", "BIGINT AUTO_INCREMENT PRIMARY KEY",
		"{bytes}", "LONGBLOB",
	},
	SQLite: {
		"{now}", "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)",
		"{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT", // never reuses a number
		"{bytes}", "BLOB",
	},
}

// Table is a table that exists, in a known format.
type Table struct {
	DB      *sql.DB
	Dialect Dialect

	name  string
	words *strings.Replacer
}

// SQL writes a statement in the table's dialect. In it, ? is an argument, {table} and {meta} are the
// tables, and {now} is the time in Unix milliseconds.
func (t *Table) SQL(statement string) string {
	statement = t.words.Replace(statement)
	if t.Dialect != PostgreSQL {
		return statement
	}
	parts := strings.Split(statement, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

// Delete deletes the rows that have the given primary keys and meet a condition. It locks no others.
func (t *Table) Delete(ctx context.Context, q Querier, column string, keys []any, condition string) error {
	for part := range slices.Chunk(keys, 1000) {
		statement := "DELETE FROM {table} WHERE " + column + " IN (" + Arguments(len(part)) + ") AND "
		if t.Dialect == MySQL { // for IN it may scan the table, and wait for the rows of every open transaction
			statement = "DELETE {table} FROM (SELECT ? AS k" + strings.Repeat(" UNION ALL SELECT ?", len(part)-1) +
				") chosen STRAIGHT_JOIN {table} FORCE INDEX (PRIMARY) ON " + column + " = k WHERE "
		}
		if _, err := t.Exec(ctx, q, statement+condition, part...); err != nil {
			return err
		}
	}
	return nil
}

// Arguments returns "?, ?, ?" for n above 0.
func Arguments(n int) string { return "?" + strings.Repeat(", ?", n-1) }

// Querier is a [*sql.DB] or a [*sql.Tx].
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Exec runs a statement, written as for [Table.SQL], and returns how many rows it affected.
func (t *Table) Exec(ctx context.Context, q Querier, statement string, args ...any) (int64, error) {
	result, err := q.ExecContext(ctx, t.SQL(statement), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Select runs a query, written as for [Table.SQL]. It scans each row into the fields of a new T.
func (t *Table) Select[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, t.SQL(query), args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var v T
		if err := rows.Scan(fields(&v)...); err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, rows.Err()
}
