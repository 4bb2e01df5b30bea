package jms

import (
	"errors"
	"strings"
)

// A failed send or commit matches exactly one of ErrNotSent, ErrRefused and ErrOutcomeUnknown, or,
// for a transaction, ErrRolledBack. Test for them with [errors.Is].
var (
	// ErrNotSent means that the broker does not have the message. Sending it again is safe.
	ErrNotSent = errors.New("not sent")
	// ErrRefused means that the broker said no. [errors.As] finds its reason in a [*BrokerError].
	ErrRefused = errors.New("refused by the broker")
	// ErrOutcomeUnknown means that the broker may or may not have acted. Sending again may duplicate.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrRolledBack means that no part of a transaction took effect.
	ErrRolledBack = errors.New("transaction rolled back")
	// ErrUnsupported means that this broker or protocol cannot do what was asked.
	// It matches [errors.ErrUnsupported].
	ErrUnsupported = errors.ErrUnsupported
	// ErrClosed means that the connection, session, consumer or transaction has ended.
	ErrClosed = errors.New("closed")
	// ErrDisconnected means that the link to the broker is down, or went down during the call.
	ErrDisconnected = errors.New("not connected to the broker")
	// ErrStale means that an acknowledgement was not applied, because the message has gone back to
	// the broker since it was delivered. The broker delivers it again.
	ErrStale = errors.New("the message has gone back to the broker")
	// ErrAuthentication means that the broker rejected the user name, password or virtual host.
	ErrAuthentication = errors.New("login failed")
	// ErrIncompatible means that the peer is not one that this URL can talk to: it speaks another
	// protocol, or its TLS settings or certificate do not fit.
	ErrIncompatible = errors.New("incompatible peer")
	// ErrBlocked means that the broker is holding senders back because a destination or its store is full.
	ErrBlocked = errors.New("the broker is holding back senders")
	// ErrNoMessage means that a receive that does not wait found nothing.
	ErrNoMessage = errors.New("no message")
)

// BrokerError is a refusal in the broker's own words. It matches [ErrRefused].
type BrokerError struct {
	// Class is the broker's name for the kind of fault, such as "javax.jms.InvalidSelectorException".
	// It is empty if the protocol gave none.
	Class string
	// Text is the broker's explanation.
	Text string
}

func (e *BrokerError) Error() string {
	return strings.Trim(e.Class+": "+e.Text, ": ")
}

// Is makes a BrokerError match [ErrRefused].
func (e *BrokerError) Is(target error) bool { return target == ErrRefused }

// Permanent marks a handler's error as one that another attempt cannot cure, so that the message
// is dead-lettered at once. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// IsPermanent reports whether err, or an error that it wraps, came from [Permanent].
func IsPermanent(err error) bool {
	_, ok := errors.AsType[permanentError](err)
	return ok
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }
