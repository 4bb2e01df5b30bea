// Package front is the seam between the broker's engine, which speaks OpenWire commands, and the
// wire protocols that it serves.
package front

import (
	"io"
	"time"

	"github.com/gojms/gojms/internal/openwire"
)

// Engine is one client connection inside the broker.
type Engine interface {
	// Handle acts on a command, which it owns from then on. It blocks while flow control holds the
	// connection. Answers come through [Front.Write], never from inside Handle. Only the goroutine
	// of [Front.Serve] may call it.
	Handle(cmd openwire.Command)
	// Ack is Handle for an acknowledgement. It never blocks, so [Front.Write] may call it.
	Ack(ack *openwire.MessageAck)
}

// Conn is a client's socket. Reads are buffered. Writes are not, and are safe for concurrent use:
// the bytes of two never mix. Close cuts the link at once.
type Conn interface {
	io.ReadWriteCloser
	// SetIdleTimeout makes a Read fail once no byte has come for idle, counted from the end of
	// grace at the earliest. An idle of 0 means never. Only the reading goroutine may call it.
	SetIdleTimeout(grace, idle time.Duration)
	// KeepAlive writes beat whenever nothing else has been written for the given time.
	KeepAlive(every time.Duration, beat []byte)
}

// Front converts between one client's protocol and OpenWire commands.
type Front interface {
	// Serve reads until the client ends or errs. Afterwards the engine drops the connection's
	// state, passes what it had queued to Write, and closes the [Conn].
	Serve(e Engine) error
	// Write sends commands to the client. One goroutine calls it, while Serve runs. Messages are
	// shared and must not be modified. An error closes the [Conn].
	Write(cmds []openwire.Command) error
}
