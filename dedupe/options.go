package dedupe

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gojms/gojms/jms"
)

// DefaultExpiry is how long a mark is kept, unless [Expiry] says otherwise.
const DefaultExpiry = 7 * 24 * time.Hour

// Option is a setting for [Use].
type Option func(*settings)

type settings struct {
	key         func(*jms.Message) (string, error)
	keep        time.Duration
	onDuplicate func(context.Context, *jms.Message)
}

// Key has fn say which messages are the same, in place of their ids. If it fails, so does the
// delivery. A message whose key is empty is dead-lettered.
func Key(fn func(*jms.Message) (string, error)) Option { return func(s *settings) { s.key = fn } }

// KeyProperty is [Key] with the value of a property, as text. A message without it is dead-lettered.
func KeyProperty(name string) Option {
	return Key(func(msg *jms.Message) (string, error) {
		value, _ := msg.Property(name)
		if value == nil {
			return "", jms.Permanent(fmt.Errorf("it has no property %q", name))
		}
		return fmt.Sprint(value), nil
	})
}

// byID includes the destination, because the copies made for a composite share their id.
func byID(msg *jms.Message) (string, error) {
	if msg.ID() == "" {
		return "", jms.Permanent(errors.New("it has no id: use dedupe.Key"))
	}
	return join(msg.Destination().String(), msg.ID()), nil
}

// Expiry sets how long a mark is kept. A copy that arrives later is handled again.
func Expiry(keep time.Duration) Option { return func(s *settings) { s.keep = keep } }

// OnDuplicate has fn called with each message that is skipped.
func OnDuplicate(fn func(ctx context.Context, msg *jms.Message)) Option {
	return func(s *settings) { s.onDuplicate = fn }
}
