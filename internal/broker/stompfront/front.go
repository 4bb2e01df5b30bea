// Package stompfront is the broker's STOMP side. It converts between frames and OpenWire commands as
// ActiveMQ Classic 5.17 does, faults included: a client that passes its tests here must not then lose
// messages there.
package stompfront

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/gojms/gojms/internal/broker/front"
	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/stomp"
)

// converter serves one client.
type converter struct {
	conn   front.Conn
	limits openwire.Limits
	reader *stomp.Reader
	id     openwire.ConnectionID

	// mu guards the rest. It is never held while the engine or the socket is called.
	mu        sync.Mutex
	engine    front.Engine
	out       stomp.Builder // its Buf is the writer's alone
	toEngine  []openwire.Command
	answers   map[int32]answer
	connected bool
	clientID  string

	lastCommand                                              int32
	lastMessage, lastConsumer, lastTransaction, lastDelivery int64

	transactions map[string]openwire.TransactionID
	temporaries  map[string]openwire.Destination // by private name
	privateNames map[openwire.Destination]string

	byName     map[string]*subscription
	byConsumer map[int64]*subscription // those that have ended too, whose messages can still be ACKed in vain
	byAckID    map[string]*delivery
	// transacted has what was ACKed in any transaction since one last ended, whichever that was.
	transacted []*delivery
}

// answer writes the reply to a frame once the engine has acted. The refusal is nil after success.
// An error closes the connection.
type answer func(refusal *openwire.Throwable) error

// New returns the front for a client's socket, which takes frames of up to maxFrameSize bytes.
func New(conn front.Conn, maxFrameSize int) front.Front {
	return &converter{
		conn:   conn,
		limits: openwire.Limits{MaxFrameSize: maxFrameSize},
		reader: stomp.NewReader(conn, stomp.Limits{HeaderLine: stomp.MaxHeaderLine, Headers: stomp.MaxHeaders, Frame: maxFrameSize}),
		id:     openwire.ConnectionID("ID:stomp-" + strings.ToLower(rand.Text()) + ":1"),

		answers:      map[int32]answer{},
		transactions: map[string]openwire.TransactionID{},
		temporaries:  map[string]openwire.Destination{},
		privateNames: map[openwire.Destination]string{},
		byName:       map[string]*subscription{},
		byConsumer:   map[int64]*subscription{},
		byAckID:      map[string]*delivery{},
	}
}

// protocolError draws an ERROR frame and leaves the connection open. A [stomp.FrameError] draws one
// and closes it, and any other error closes it without a word.
type protocolError string

func (e protocolError) Error() string { return string(e) }

func refuse(format string, args ...any) error { return protocolError(fmt.Sprintf(format, args...)) }

// errDisconnect ends a connection whose client has said goodbye.
var errDisconnect = errors.New("the client has disconnected")

// Serve implements [front.Front].
func (c *converter) Serve(engine front.Engine) error {
	c.mu.Lock()
	c.engine = engine
	c.mu.Unlock()
	for {
		frame, err := c.reader.Read()
		c.mu.Lock()
		if err == nil {
			err = c.convert(frame)
		}
		if err != nil {
			err = c.report(frame, err)
		}
		commands := c.toEngine
		c.toEngine = commands[:0]
		c.mu.Unlock()
		for _, cmd := range commands {
			engine.Handle(cmd)
		}
		clear(commands)
		if errors.Is(err, errDisconnect) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// handlers are found by the start of a command, as in Classic.
var handlers = []struct {
	prefix string
	handle func(*converter, *stomp.Frame) error
}{
	{"SEND", (*converter).send},
	{"ACK", (*converter).ack},
	{"NACK", (*converter).nack},
	{"BEGIN", (*converter).begin},
	{"COMMIT", (*converter).commit},
	{"ABORT", (*converter).abort},
	{"SUB", (*converter).subscribe},
	{"UNSUB", (*converter).unsubscribe},
}

func (c *converter) convert(f *stomp.Frame) error {
	for _, h := range handlers {
		if !strings.HasPrefix(f.Command, h.prefix) {
			continue
		}
		if !c.connected {
			return refuse("Not connected.")
		}
		return h.handle(c, f)
	}
	switch {
	case strings.HasPrefix(f.Command, "CONNECT"), strings.HasPrefix(f.Command, "STOMP"):
		return c.connect(f)
	case strings.HasPrefix(f.Command, "DISCONNECT"):
		return c.disconnect(f)
	}
	return stomp.FrameError("Unknown STOMP action: " + f.Command)
}

// report queues the ERROR frame that err calls for, and returns err if it ends the connection.
// The frame takes its turn among the engine's answers.
func (c *converter) report(f *stomp.Frame, err error) error {
	_, mild := errors.AsType[protocolError](err)
	if _, fatal := errors.AsType[stomp.FrameError](err); mild || fatal {
		r := receiptOf(f)
		c.ask(&openwire.FlushCommand{}, func(*openwire.Throwable) error {
			c.writeError(&openwire.Throwable{Class: classProtocol, Message: err.Error()}, r)
			return nil
		})
	}
	if mild {
		return nil
	}
	return err
}

// tell queues a command for the engine.
func (c *converter) tell(cmd openwire.Command) {
	c.lastCommand++
	cmd.Head().CommandID = c.lastCommand
	c.toEngine = append(c.toEngine, cmd)
}

// ask is tell for a command that must be answered.
func (c *converter) ask(cmd openwire.Command, a answer) {
	c.tell(cmd)
	cmd.Head().ResponseRequired = true
	c.answers[c.lastCommand] = a
}

// pass queues the command that a frame stands for, with a receipt if the frame wants one.
func (c *converter) pass(cmd openwire.Command, f *stomp.Frame) {
	r := receiptOf(f)
	if !r.wanted {
		c.tell(cmd)
		return
	}
	c.ask(cmd, func(refusal *openwire.Throwable) error {
		c.writeResult(refusal, r)
		return nil
	})
}

type receipt struct {
	id     string
	wanted bool
}

func receiptOf(f *stomp.Frame) (r receipt) {
	if f != nil {
		r.id, r.wanted = f.Lookup("receipt")
	}
	return r
}
