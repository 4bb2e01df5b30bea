package jms

import (
	"slices"
	"sync"
)

// custody keeps a received body of bytes as it came, while the application has the original to change.
// The copy is in memory that is used again, so a message costs the garbage collector one body, not two.
type custody struct {
	mu   sync.Mutex
	copy *[]byte
	// claimed means that the original is no longer the message's alone to give. shown means that the
	// body was shared, so that a copy must stay.
	claimed, shown bool
}

var spareCopies = sync.Pool{New: func() any { return new([]byte) }}

// TakeBytes is [Message.Bytes] for the one who is about to consume a received message, and makes
// less garbage. The difference shows only after the acknowledgement: if the body has not been read
// in any other way by then, the message shares it with the result from then on.
func (m *Message) TakeBytes() ([]byte, error) {
	if body := &m.env.Body; m.delivery != nil && body.Kind == BytesBody && !m.lazy.hasBody() && m.delivery.custody.take(body.Bytes) {
		return slices.Clip(body.Bytes), nil
	}
	return m.Bytes()
}

// take reports whether the caller may have the original.
func (c *custody) take(original []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.claimed {
		return false
	}
	c.claimed, c.copy = true, spareCopies.Get().(*[]byte)
	*c.copy = refill(*c.copy, original)
	return true
}

// show returns the bytes as they came, to be shared.
func (c *custody) show(original []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.claimed, c.shown = true, true; c.copy != nil {
		return *c.copy
	}
	return original
}

// end follows the acknowledgement.
func (c *custody) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.copy != nil && !c.shown {
		spareCopies.Put(c.copy)
		c.copy = nil
	}
}
