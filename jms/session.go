package jms

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// AckMode says when a received message is acknowledged, and so what a crash repeats or loses.
type AckMode uint8

// The acknowledgement modes.
const (
	// AutoAck acknowledges a message when its handler succeeds, or when Receive returns it.
	AutoAck AckMode = iota
	// ClientAck leaves it to [Message.Ack]. After Receive, that covers every message that the
	// session has returned so far, as in JMS. In a handler it covers that message alone.
	ClientAck
	// DupsOKAck is AutoAck with lazier acknowledgements, so a crash repeats more.
	DupsOKAck
	// Transacted consumes messages when their transaction commits.
	Transacted
	// IndividualAck leaves it to [Message.Ack], which covers that message alone.
	IndividualAck
)

// String returns "auto", "client", "dups-ok", "transacted" or "individual".
func (m AckMode) String() string {
	if m > IndividualAck {
		return fmt.Sprintf("AckMode(%d)", uint8(m))
	}
	return [...]string{"auto", "client", "dups-ok", "transacted", "individual"}[m]
}

func (m AckMode) automatic() bool { return m == AutoAck || m == DupsOKAck }

// Session is a JMS session: consumers that share an acknowledgement mode and, if it is
// [Transacted], a transaction with the session's sends. It is safe for concurrent use.
type Session struct {
	conn *Connection
	mode AckMode

	channel   *channel    // of its consumers, if it is transacted and has had one
	consumers []*Consumer // in the order of their making, in which they give their messages back
	tx        *Tx         // the open transaction, once anything has joined it
	closed    bool
}

// NewSession returns a session. It costs nothing at the broker until it has a consumer.
func (c *Connection) NewSession(mode AckMode) (*Session, error) {
	if mode > IndividualAck {
		return nil, fmt.Errorf("unknown acknowledgement mode %v", mode)
	}
	return c.newSession(mode), nil
}

func (c *Connection) newSession(mode AckMode) *Session {
	return &Session{conn: c, mode: mode}
}

var errSessionClosed = fmt.Errorf("the session is %w", ErrClosed)

// channelFor returns the channel for one more consumer. A transaction cannot span sockets, so in a
// transacted session the first consumer decides for the rest.
func (s *Session) channelFor(durable bool) (*channel, error) {
	c := s.conn
	switch {
	case s.mode != Transacted && durable:
		return c.main, nil
	case s.mode != Transacted:
		return c.plain, nil
	case s.channel == nil && durable:
		s.use(c.main)
	case s.channel == nil:
		s.use(c.sessionChannel())
	case durable && s.channel != c.main:
		return nil, fmt.Errorf("%w: in a transaction, a durable subscriber must be the first consumer", ErrUnsupported)
	}
	return s.channel, nil
}

func (s *Session) use(ch *channel) {
	s.channel = ch
	ch.sessions++
}

func (s *Session) openTx() *Tx {
	if s.tx == nil {
		s.tx = s.conn.Begin()
	}
	return s.tx
}

// Send sends msg as [Connection.Send] does, but in the session's transaction if it is transacted.
func (s *Session) Send(ctx context.Context, dest Destination, msg *Message) error {
	s.conn.mu.Lock()
	closed := s.closed
	if s.mode == Transacted && !closed {
		ctx = s.openTx().Bind(ctx)
	}
	s.conn.mu.Unlock()
	if closed {
		return (&job{dest: dest}).failure(errSessionClosed)
	}
	return s.conn.Send(ctx, dest, msg)
}

// takeTx returns the open transaction, and leaves the session to start another.
func (s *Session) takeTx(op string) (*Tx, error) {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	switch {
	case s.closed:
		return nil, fmt.Errorf("%s: %w", op, errSessionClosed)
	case s.mode != Transacted:
		return nil, fmt.Errorf("%s: the session's mode is %v, not transacted", op, s.mode)
	}
	tx := s.openTx()
	s.tx = nil
	return tx, nil
}

// Commit commits what the session has sent and received since the last Commit or Rollback. Its
// errors are those of [Tx.Commit], and the session can be used again after them.
func (s *Session) Commit(ctx context.Context) error {
	tx, err := s.takeTx("commit")
	if err != nil {
		return err
	}
	return tx.Commit(ctx)
}

// Rollback discards what the session has sent since the last Commit or Rollback. What it has
// received comes again under each consumer's redelivery policy.
func (s *Session) Rollback(ctx context.Context) error {
	tx, err := s.takeTx("roll back")
	if err == nil {
		tx.Rollback(ctx, nil)
	}
	return err
}

// Recover makes the messages that were received and not acknowledged come again, under each
// consumer's redelivery policy. A transacted session has Rollback for that.
func (s *Session) Recover() error {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	switch {
	case s.closed:
		return fmt.Errorf("recover: %w", errSessionClosed)
	case s.mode == Transacted:
		return errors.New("recover: the session is transacted, so use Rollback")
	}
	for _, k := range s.consumers {
		redeliver(k.unacknowledged(), errors.New("the session was recovered"))
	}
	return nil
}

// Close closes the session's consumers and discards its open transaction. Messages that were not
// acknowledged go back to the broker. It may be called again.
func (s *Session) Close(ctx context.Context) error {
	c := s.conn
	c.mu.Lock()
	first := !s.closed
	s.closed = true
	if tx := s.tx; tx != nil {
		s.tx, tx.ended = nil, true
		for _, d := range tx.job.acks {
			if d.state == handed {
				d.set(left)
			}
		}
	}
	consumers := slices.Clone(s.consumers)
	c.mu.Unlock()

	var err error
	for _, k := range consumers {
		err = errors.Join(err, k.Close(ctx))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if first && s.channel != nil {
		s.channel.sessions--
	}
	return err
}
