package dedupe

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
)

// keys returns each message's key in the store. A digest has one length, and no database compares it
// in a way of its own. Stored marks depend on how it is made.
func (f *filter) keys(msgs []*jms.Message) ([]string, error) {
	keys := make([]string, len(msgs))
	for i, msg := range msgs {
		key, err := f.key(msg)
		if err == nil && key == "" {
			err = jms.Permanent(errors.New("it is empty"))
		}
		if err != nil {
			return nil, fmt.Errorf("the key of message %s: %w", msg.ID(), err)
		}
		digest := sha256.Sum256([]byte(join(f.scope, key)))
		keys[i] = hex.EncodeToString(digest[:])
	}
	return keys, nil
}

// byID includes the destination, because the copies made for a composite share their id.
func byID(msg *jms.Message) (string, error) {
	if msg.ID() == "" {
		return "", jms.Permanent(errors.New("it has no id: use dedupe.Key"))
	}
	return join(msg.Destination().String(), msg.ID()), nil
}

func scopeOf(l *listener.Listener) string {
	switch {
	case l.Named():
		return join("name", l.Name())
	case l.Subscription() != "": // another client's subscription of that name has copies of its own
		return join("durable", l.Destination().String(), l.Selector(), l.Connection().ClientID(), l.Subscription())
	case slices.ContainsFunc(l.Destination().Members(), jms.Destination.IsTopic):
		return rand.Text() // every subscriber is owed its own copy, and none outlives its process
	}
	return join("destination", l.Destination().String(), l.Selector(), "")
}

// join returns a text that no other list of parts gives.
func join(parts ...string) string {
	var text []byte
	for _, part := range parts {
		text = fmt.Appendf(text, "%d:%s", len(part), part)
	}
	return string(text)
}
