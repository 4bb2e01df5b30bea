package amqp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// wire is the socket as the library sees it. After the login its writes go through a [socket.Link],
// which gathers them and watches for silence. So they never block: left to itself, the library makes
// a system call for each message, and takes a broker that has stopped reading for a dead one.
type wire struct {
	conn   *socket.Conn
	client *amqp091.Connection
	unread int64 // of the present frame; it belongs to the library's reader

	mu        sync.Mutex // taken before the engine's
	greeted   bool
	engine    *socket.Link // nil during the login
	unwritten []byte
}

// start hands the socket to an engine, which reports to events.Blocked and events.Lost.
func (w *wire) start(info jms.LinkInfo, events jms.Events) {
	var pulse socket.Pulse // the library sends the heartbeats
	if w.conn.Options.MaxInactivity > 0 {
		pulse.Expect = 2 * w.client.Config.Heartbeat
	}
	engine := socket.NewLink(w.conn, info, events)
	w.mu.Lock()
	w.engine = engine
	w.mu.Unlock()
	engine.Start(&driver{
		wire:    w,
		blocked: events.Blocked,
		blocks:  w.client.NotifyBlocked(make(chan amqp091.Blocking, 16)),
		closes:  w.client.NotifyClose(make(chan *amqp091.Error, 1)),
	}, pulse)
}

// Read goes frame by frame, so that a message past the limit ends the link before the library gathers it.
func (w *wire) Read(p []byte) (n int, err error) {
	if w.unread == 0 {
		if w.unread, err = w.nextFrame(); err != nil {
			return 0, err
		}
	}
	n, err = w.conn.Read(p[:min(int64(len(p)), w.unread)])
	w.unread -= int64(n)
	return n, err
}

// nextFrame returns the size of the frame that comes next.
func (w *wire) nextFrame() (int64, error) {
	// A frame starts with its type, channel and size, and ends with a marker. A content header goes on
	// with a class, a weight and the size of the body.
	const contentHeader, sizeAt, payloadAt, bodySizeAt, bodySizeEnd = 2, 3, 7, 11, 19
	head, err := w.conn.In.Peek(payloadAt)
	if err != nil {
		return 0, err
	}
	size := payloadAt + int64(binary.BigEndian.Uint32(head[sizeAt:])) + 1
	if head[0] != contentHeader || size < bodySizeEnd {
		return size, nil
	}
	if head, err = w.conn.In.Peek(bodySizeEnd); err != nil {
		return 0, err
	}
	if body, limit := binary.BigEndian.Uint64(head[bodySizeAt:]), w.conn.Options.MaxFrameSize; body > uint64(limit) {
		return 0, fmt.Errorf("a message takes %d bytes, and the frame size limit is %d", body, limit)
	}
	return size, nil
}

func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case !w.greeted: // the protocol header, which has been sent already
		w.greeted = true
		return len(p), nil
	case w.engine == nil:
		return w.conn.Write(p)
	case len(w.unwritten) == 0:
		w.engine.Submit(flush{}, nil)
	}
	if len(w.unwritten)+len(p) > cap(w.unwritten) { // append alone would grow it by only a quarter
		w.unwritten = slices.Grow(w.unwritten, len(w.unwritten)+len(p))
	}
	w.unwritten = append(w.unwritten, p...)
	return len(p), nil
}

// Close leaves the socket to the dial or the engine, which closes it once it knows the cause.
func (*wire) Close() error { return nil }

// flush is the engine's only command: write what the library has written.
type flush struct{}

func (flush) Op() string { return "write" }

// driver implements [socket.Driver] on top of the library, which does the reading.
type driver struct {
	wire    *wire
	blocked func(bool)
	blocks  chan amqp091.Blocking
	closes  chan *amqp091.Error
}

func (d *driver) Encode(buf []byte, _ jms.Command, _ func(error)) ([]byte, error) {
	w := d.wire
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(buf) == 0 {
		buf, w.unwritten = w.unwritten, buf
	} else {
		buf, w.unwritten = append(buf, w.unwritten...), nil
	}
	return buf, nil
}

func (d *driver) Read() error {
	select {
	case b, ok := <-d.blocks:
		if ok {
			d.blocked(b.Active)
		} else {
			d.blocks = nil
		}
		return nil
	case e := <-d.closes:
		switch {
		case e == nil:
			return jms.ErrClosed
		case e.Server:
			return errors.New("the broker closed the connection: " + e.Reason)
		default:
			return errors.New("the connection failed: " + e.Reason)
		}
	}
}

func (*driver) KeepAlive(buf []byte) []byte { return buf }

// Goodbye is not used, since the library says it.
func (*driver) Goodbye() jms.Command { return flush{} }
