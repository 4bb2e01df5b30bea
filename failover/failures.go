package failover

import (
	"errors"
	"slices"
	"strings"

	"github.com/gojms/gojms/jms"
)

var errSilent = errors.New("no reply")

// failures is the latest error of each member. It is never changed, so callers may keep it.
type failures []failure

type failure struct {
	address string
	err     error
}

func (f failures) with(address string, err error) failures {
	others := slices.DeleteFunc(slices.Clone(f), func(x failure) bool { return x.address == address })
	return append(others, failure{address, err})
}

func (f failures) of(address string) error {
	for _, x := range f {
		if x.address == address {
			return x.err
		}
	}
	return nil
}

// asError returns an error that names every member and matches all their errors.
func (f failures) asError() error { return &roundError{f} }

type roundError struct{ failures failures }

func (e *roundError) Error() string {
	parts := make([]string, len(e.failures))
	for i, x := range e.failures {
		parts[i] = x.err.Error()
		if !strings.Contains(parts[i], x.address) {
			parts[i] = x.address + ": " + parts[i]
		}
	}
	slices.Sort(parts) // the same outage reads the same, whatever the order of the round
	return strings.Join(parts, "; ")
}

func (e *roundError) Unwrap() []error {
	errs := make([]error, len(e.failures))
	for i, x := range e.failures {
		errs[i] = x.err
	}
	return errs
}

func incurable(err error) bool {
	return errors.Is(err, jms.ErrAuthentication) || errors.Is(err, jms.ErrIncompatible)
}

func clientIDInUse(err error) bool {
	refusal, ok := errors.AsType[*jms.BrokerError](err)
	return ok && strings.HasSuffix(refusal.Class, "InvalidClientIDException")
}
