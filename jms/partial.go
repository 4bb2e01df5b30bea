package jms

import "errors"

// ErrPartialCommit means that a database has committed, and the broker has not. Such an error also
// matches [ErrOutcomeUnknown] if the broker may have. It never matches [ErrRolledBack], since to
// run the transaction again would repeat its database work.
var ErrPartialCommit = errors.New("the database has committed, but the broker's commit failed")

// SetPartial records that a database's part of the transaction has committed.
func (tx *Tx) SetPartial() { tx.partial.Store(true) }

// Partial reports whether [Tx.SetPartial] was called, so that a rollback does not undo everything.
func (tx *Tx) Partial() bool { return tx.partial.Load() }

// Explain returns a failure of the transaction as an [ErrPartialCommit] if it is one, and otherwise as it is.
func (tx *Tx) Explain(err error) error {
	if err != nil && tx.Partial() {
		return &partialError{err}
	}
	return err
}

type partialError struct{ broker error }

func (e *partialError) Error() string { return ErrPartialCommit.Error() + ": " + e.broker.Error() }

func (e *partialError) Is(target error) bool {
	return target == ErrPartialCommit || target != ErrRolledBack && errors.Is(e.broker, target)
}

func (e *partialError) As(target any) bool { return errors.As(e.broker, target) }
