package jms

import "strings"

// publication identifies a message that was sent to a topic under an id that tells nothing of its sender.
type publication struct {
	id        string
	timestamp int64
}

func publicationOf(e *Envelope) publication { return publication{e.ID, e.Timestamp.UnixMilli()} }

// notePublication lets no-local consumers recognise e, if its id will not.
func (c *Connection) notePublication(e *Envelope) {
	if c.noLocal && e.ID != "" && e.Destination.IsTopic() && !strings.HasPrefix(e.ID, c.id) {
		c.publications.put(publicationOf(e), true)
	}
}

// published reports whether the connection itself sent e. The broker cannot tell, since it came over
// another socket.
func (c *Connection) published(e *Envelope) bool {
	return strings.HasPrefix(e.ID, c.id) || c.publications.get(publicationOf(e))
}
