package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Layout describes a table, and the one-row table beside it that names its format.
type Layout struct {
	// Format is the kind of table and its version, such as "outbox/1".
	Format string
	// Columns are the definitions of the table's columns, and Meta those that the second table adds.
	Columns, Meta []string
	// Index is the column that has an index.
	Index string
}

// namePattern leaves room for the suffixes within PostgreSQL's 63 bytes.
var namePattern = regexp.MustCompile(`^([A-Za-z_]\w{0,62}\.)?[A-Za-z_]\w{0,49}$`)

// Open checks the format of the named table, and creates it if it is missing. For a table that
// exists, it needs no right but to read.
func Open(ctx context.Context, db *sql.DB, name string, layout Layout) (*Table, error) {
	if !namePattern.MatchString(name) {
		return nil, fmt.Errorf("table name %.80q: use up to 50 letters, digits and underscores, after a schema and a dot if need be", name)
	}
	dialect, err := detect(ctx, db)
	if err != nil {
		return nil, err
	}
	t := &Table{DB: db, Dialect: dialect, name: name}
	t.words = strings.NewReplacer(append([]string{"{table}", t.quote(name), "{meta}", t.quote(name + "_meta")}, words[dialect]...)...)

	// Processes that start together race to create the tables. Each of the four steps can be lost.
	format, err := t.format(ctx)
	for attempt := 0; err != nil && attempt < 5; attempt++ {
		if err = t.create(ctx, layout); err == nil {
			format, err = t.format(ctx)
		}
	}
	if err == nil && format != layout.Format {
		err = fmt.Errorf("its format is %q, and this release reads %q", format, layout.Format)
	}
	if err == nil {
		err = t.probe(ctx, layout)
	}
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", name, err)
	}
	return t, nil
}

func detect(ctx context.Context, db *sql.DB) (Dialect, error) {
	if err := db.PingContext(ctx); err != nil {
		return 0, fmt.Errorf("reach the database: %w", err)
	}
	var version string
	err := db.QueryRowContext(ctx, "SELECT version()").Scan(&version)
	switch {
	case strings.HasPrefix(version, "PostgreSQL"):
		return PostgreSQL, nil
	case version != "" && '0' <= version[0] && version[0] <= '9':
		return MySQL, nil
	}
	var busyTimeout int
	if db.QueryRowContext(ctx, "PRAGMA busy_timeout").Scan(&busyTimeout) != nil {
		return 0, errors.Join(errors.New("the database does not answer as PostgreSQL, MySQL, MariaDB or SQLite"), err)
	}
	if busyTimeout == 0 && db.Stats().MaxOpenConnections != 1 {
		return 0, errors.New("SQLite would fail whenever two writes meet: set busy_timeout in the data source name, or call db.SetMaxOpenConns(1)")
	}
	return SQLite, nil
}

func (t *Table) quote(name string) string {
	mark := `"`
	if t.Dialect == MySQL {
		mark = "`"
	}
	return mark + strings.ReplaceAll(name, ".", mark+"."+mark) + mark
}

func (t *Table) format(ctx context.Context) (format string, err error) {
	err = t.DB.QueryRowContext(ctx, t.SQL("SELECT format FROM {meta} WHERE id = 1")).Scan(&format)
	return format, err
}

// probe checks that the table has the layout's columns.
func (t *Table) probe(ctx context.Context, layout Layout) error {
	names := make([]string, len(layout.Columns))
	for i, column := range layout.Columns {
		names[i], _, _ = strings.Cut(column, " ")
	}
	if _, err := t.DB.ExecContext(ctx, t.SQL("SELECT "+strings.Join(names, ", ")+" FROM {table} WHERE 1 = 0")); err != nil {
		return fmt.Errorf("it is not laid out as %s: %w", layout.Format, err)
	}
	return nil
}

// create makes whatever is missing. The format is written last, so it stands for all the rest.
func (t *Table) create(ctx context.Context, layout Layout) error {
	columns, options := strings.Join(layout.Columns, ", "), ""
	var rest []string
	if t.Dialect == MySQL {
		columns += ", INDEX (" + layout.Index + ")"
		options = " ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
	} else {
		index := t.quote(t.name[strings.Index(t.name, ".")+1:] + "_" + layout.Index)
		rest = append(rest, "CREATE INDEX IF NOT EXISTS "+index+" ON {table} ("+layout.Index+")")
	}
	meta := append([]string{"id INTEGER PRIMARY KEY", "format VARCHAR(32) NOT NULL"}, layout.Meta...)
	rest = append(rest,
		"CREATE TABLE IF NOT EXISTS {meta} ("+strings.Join(meta, ", ")+")"+options,
		"INSERT INTO {meta} (id, format) SELECT 1, '"+layout.Format+"' FROM (SELECT 1) one WHERE NOT EXISTS (SELECT 1 FROM {meta})")

	if _, err := t.DB.ExecContext(ctx, t.SQL("CREATE TABLE IF NOT EXISTS {table} ("+columns+")"+options)); err != nil {
		return fmt.Errorf("create it: %w", err)
	}
	if err := t.probe(ctx, layout); err != nil { // the name may be taken by a table of the user's
		return err
	}
	for _, statement := range rest {
		if _, err := t.DB.ExecContext(ctx, t.SQL(statement)); err != nil {
			return fmt.Errorf("create it: %w", err)
		}
	}
	return nil
}
