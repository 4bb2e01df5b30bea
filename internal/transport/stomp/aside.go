package stomp

import (
	"context"
	"time"

	wire "github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/internal/transport/socket"
)

// What may make the broker close a socket is tried on one of its own, while the link's writer waits.

// asideContext bounds that wait, during which the link sends no heart-beats.
func (d *driver) asideContext() (context.Context, context.CancelFunc) {
	timeout := 10 * time.Second
	if d.pulse.Send > 0 {
		timeout = min(timeout, d.pulse.Send)
	}
	return context.WithTimeout(d.life, timeout)
}

// aside logs in under 1.2, writes frames, and reads up to an ERROR or the frame that is the last.
// If the socket closes before that, the error matches errHungUp.
func (d *driver) aside(ctx context.Context, frames []byte, last func(*wire.Frame) bool) error {
	conn, err := socket.Dial(ctx, d.options.Options, socket.STOMP, func(c *socket.Conn) error {
		var s session
		if err := s.login(c, c.In, wire.V12, d.options.Host, ""); err != nil {
			return err
		}
		_, _ = c.Write(frames) // a failure shows in the read
		for {
			switch f, err := s.read(); {
			case err != nil:
				return err
			case f.Command == "ERROR":
				return failure(exception(f))
			case last(f):
				return nil
			}
		}
	})
	if err != nil {
		return err
	}
	return conn.Close()
}
