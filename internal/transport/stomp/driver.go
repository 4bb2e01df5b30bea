package stomp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	wire "github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// driver translates between the seam and STOMP for one link. It implements [socket.Driver].
type driver struct {
	transport
	session
	name   string
	events jms.Events
	link   *socket.Link
	life   context.Context // ends with the link
	end    context.CancelFunc
	nudges nudges

	// These belong to the writer.
	out    wire.Builder
	outErr error // why the command in hand cannot be written
	progress
	receipts int64
	txCount  int64
	lentIn   int64        // the last round in which a message was lent; see [credit]
	tx       *transaction // staged, and not yet committed or rolled back
	echo     echoState
	credit   credit
	temps    []jms.Destination
	tempErr  error // why connectionID is not known
	paused   bool
	held     []submission // what came while paused

	// These belong to the reader.
	delivery jms.Delivery
	returned map[string]bool // see driver.freeCopy

	mu            sync.Mutex // never held across a call out
	pending       map[int64]func(error)
	subscriptions map[uint64][]*subscription
	byName        map[string]*subscription
	open          *transaction           // takes the blame for errors that name no frame
	checks        map[*ackCheck]struct{} // of the acknowledgements whose outcome is awaited
	markers       []func()               // see driver.sendMarker
	largest       largestSend
}

func newDriver(t transport, hello jms.Hello) *driver {
	return &driver{
		transport: t, name: hello.Name, events: hello.Events, round: 1,
		pending:       map[int64]func(error){},
		subscriptions: map[uint64][]*subscription{},
		byName:        map[string]*subscription{},
		returned:      map[string]bool{},
		checks:        map[*ackCheck]struct{}{},
	}
}

// progress is what the broker has been told, as far as a command that is then refused can change it.
type progress struct {
	sends int64  // SEND frames so far, by which the broker numbers its message ids
	round int64  // counts from 1, and each ABORT starts the next
	spare string // an empty transaction, if one is open
}

type submission struct {
	cmd  jms.Command
	done func(error)
}

// step is work for the writer, in its turn among the commands.
type step func()

func (step) Op() string { return "continue" }

// resumption is the step that ends a pause.
type resumption func()

func (resumption) Op() string { return "resume" }

// goodbye ends the connection.
type goodbye struct{}

func (goodbye) Op() string { return "close" }

// Goodbye implements [socket.Driver].
func (d *driver) Goodbye() jms.Command { return goodbye{} }

// KeepAlive implements [socket.Driver].
func (d *driver) KeepAlive(buf []byte) []byte { return append(buf, wire.Beat...) }

// pause holds later commands back, for one whose next frames depend on an answer. The result takes
// that answer, and has the writer run next before it goes on.
func (d *driver) pause(next func(answer error)) func(error) {
	d.paused = true
	return func(answer error) { d.link.Submit(resumption(func() { next(answer) }), nil) }
}

// Encode implements [socket.Driver]. It reports failures itself, since one call can write the
// commands of a whole pause.
func (d *driver) Encode(buf []byte, cmd jms.Command, done func(error)) ([]byte, error) {
	d.out.Buf = buf
	_, isNudge := cmd.(nudge)
	switch next, resumes := cmd.(resumption); {
	case isNudge:
		if d.nudges.owed.Load() {
			d.out.Buf = d.KeepAlive(buf)
		}
	case resumes:
		d.paused = false
		for next(); len(d.held) > 0 && !d.paused; d.held = d.held[1:] {
			d.run(d.held[0].cmd, d.held[0].done)
			d.held[0] = submission{}
		}
	case d.paused:
		d.held = append(d.held, submission{cmd, done})
	default:
		d.run(cmd, done)
	}
	if buf, d.out.Buf = d.out.Buf, nil; len(buf) > 0 {
		d.nudges.owed.Store(false)
	}
	return buf, nil
}

// run writes all the frames of a command, or none.
func (d *driver) run(cmd jms.Command, done func(error)) {
	start, before, receipts := len(d.out.Buf), d.progress, d.receipts
	d.translate(cmd, done)
	err := d.outErr
	if err == nil {
		return
	}
	d.out.Buf, d.outErr, d.progress, d.paused = d.out.Buf[:start], nil, before, false
	for id := receipts + 1; id <= d.receipts; id++ {
		d.claim(id)
	}
	if !errors.Is(err, jms.ErrRefused) {
		err = notSent(err)
	}
	d.complete(done, err)
}

func notSent(err error) error { return fmt.Errorf("%w: %w", jms.ErrNotSent, err) }

func (d *driver) complete(done func(error), err error) { socket.Complete(d.events, done, err) }

func (d *driver) translate(cmd jms.Command, done func(error)) {
	switch cmd := cmd.(type) {
	case *jms.Send:
		d.send(&cmd.Envelope, "", done)
	case *jms.Stage:
		d.stage(cmd, done)
	case *jms.Commit:
		d.commit(cmd, done)
	case *jms.Rollback:
		d.rollback(done)
	case *jms.Ack:
		d.acknowledge(cmd, done)
	case *jms.Subscribe:
		d.subscribe(cmd, done)
	case *jms.Unsubscribe:
		d.unsubscribe(d.forget(cmd.ID), done)
	case *jms.SetWindow:
		d.setWindow(cmd, done)
	case *jms.Ping:
		d.barrier(done)
	case *jms.CreateTemp:
		d.createTemp(cmd.Destination, done)
	case *jms.DeleteTemp:
		temps.remove(cmd.Destination, d) // STOMP has no frame for it: the broker deletes it with the socket
		d.barrier(done)
	case *jms.DeleteDurable:
		d.deleteDurable(cmd.Name, done)
	case *jms.CheckScheduler:
		d.checkScheduler(done)
	case step:
		cmd()
	case goodbye:
		d.out.Command("DISCONNECT")
		d.finish(done)
	default:
		d.refuse(unsupported(cmd.Op()))
	}
}

func unsupported(what string) error {
	return fmt.Errorf("%w: STOMP cannot carry %s", jms.ErrUnsupported, what)
}

// refuse fails the command in hand, unless err is nil. None of its frames is then written.
func (d *driver) refuse(err error) {
	if d.outErr == nil {
		d.outErr = err
	}
}

// fits reports whether Classic can read a header. Over one that it cannot, it closes the socket.
func fits(name, value string) bool {
	return !strings.Contains(value, "\x00") && len(name)+1+wire.EscapedLen(value) <= wire.MaxHeaderLine
}

// header adds a header that holds a user's text, unless that is empty.
func (d *driver) header(name, value string) {
	if !fits(name, value) {
		d.refuse(unsupported(fmt.Sprintf("a %s of more than %d bytes, or with a zero byte", name, wire.MaxHeaderLine)))
	}
	d.out.Optional(name, value)
}

// Read implements [socket.Driver].
func (d *driver) Read() error {
	f, err := d.reader.Read()
	if err != nil {
		return err
	}
	switch f.Command {
	case "MESSAGE":
		d.dispatch(f)
	case "RECEIPT":
		d.answer(f, nil)
	case "ERROR":
		return d.handleError(f)
	default:
		return fmt.Errorf("the broker sent a frame that STOMP does not have: %.40q", f.Command)
	}
	return nil
}
