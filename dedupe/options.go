package dedupe

import (
	"context"
	"fmt"
	"time"

	"github.com/gojms/gojms/jms"
)

const defaultExpiry = 7 * 24 * time.Hour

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

// Expiry sets how long a mark is kept. The default is 7 days. A copy that arrives later is handled again.
func Expiry(keep time.Duration) Option { return func(s *settings) { s.keep = keep } }

// OnDuplicate has fn called with each message that is skipped.
func OnDuplicate(fn func(ctx context.Context, msg *jms.Message)) Option {
	return func(s *settings) { s.onDuplicate = fn }
}
