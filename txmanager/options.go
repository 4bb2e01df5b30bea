package txmanager

import (
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// Option is a setting for one transaction or, given to [New], for all of a manager's.
type Option func(*settings)

type propagation uint8

const (
	required propagation = iota
	requiresNew
	notSupported
)

type settings struct {
	db          *sql.DB
	nilDB       bool
	sqlOptions  *sql.TxOptions
	propagation propagation
	timeout     time.Duration
}

func (s settings) with(opts []Option) settings {
	for _, opt := range opts {
		opt(&s)
	}
	return s
}

func (s settings) validate() error {
	switch {
	case s.nilDB:
		return errors.New("the database given to WithDB is nil")
	case s.sqlOptions != nil && s.db == nil:
		return errors.New("the option SQLOptions needs WithDB")
	case s.timeout < 0:
		return fmt.Errorf("the timeout must not be negative, as %v is", s.timeout)
	}
	return nil
}

// WithDB runs a transaction on db alongside the broker's, and commits it first. See [Manager.SQL].
func WithDB(db *sql.DB) Option { return func(s *settings) { s.db, s.nilDB = db, db == nil } }

// SQLOptions sets the isolation level and read-only flag of the database transaction. To join one
// that was begun with others is an error.
func SQLOptions(opts sql.TxOptions) Option { return func(s *settings) { s.sqlOptions = &opts } }

// Timeout ends the function's context after d, and the transaction then rolls back, whatever the
// function returns. The default, zero, is no limit.
func Timeout(d time.Duration) Option { return func(s *settings) { s.timeout = d } }

// Required joins the transaction in the context, or else begins one. It is the default.
func Required() Option { return func(s *settings) { s.propagation = required } }

// RequiresNew always begins a transaction, whose outcome is apart from that of any in the context.
// With a database it takes a second connection from the pool.
func RequiresNew() Option { return func(s *settings) { s.propagation = requiresNew } }

// NotSupported runs the function outside any transaction, so that its sends take effect at once.
func NotSupported() Option { return func(s *settings) { s.propagation = notSupported } }
