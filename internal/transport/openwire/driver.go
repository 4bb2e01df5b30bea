package openwire

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"sync"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/schedule"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// session is the number of a link's only session, and of its only producer.
const session = 1

// driver translates between the seam and OpenWire for one link. It implements [socket.Driver].
type driver struct {
	options  *Options
	limits   wire.Limits
	events   jms.Events
	producer wire.ProducerID
	clientID string
	conn     *socket.Conn
	link     *socket.Link

	// These belong to the writer.
	encoder   wire.Encoder
	out       []byte // the frames so far
	outErr    error  // why the command in hand cannot be written
	commandID int32
	txCount   int64
	tx        *transaction // staged, and not yet committed or rolled back
	message   wire.Message
	lasting   bool // its content is the sender's own, and not in a buffer that the next will use
	ack       wire.MessageAck
	content   []byte
	props     []byte

	// These belong to the reader.
	reader   *wire.Reader
	early    wire.Command // came during the login
	delivery jms.Delivery
	tagger   tagger

	mu            sync.Mutex // never held across a call out
	pending       map[int32]func(error)
	subscriptions map[uint64]*subscription
	transactions  []*transaction // those whose end has not been answered, oldest first
	lateClass     string         // see driver.blame
}

func newDriver(o *Options, hello jms.Hello) *driver {
	limits := wire.Limits{MaxFrameSize: o.MaxFrameSize, MaxNesting: o.MaxNesting, MaxInflatedSize: o.MaxInflatedSize}
	return &driver{
		options: o, limits: limits, events: hello.Events,
		producer:      wire.ProducerID{ConnectionID: wire.ConnectionID(hello.Name), SessionID: session, Value: session},
		clientID:      cmp.Or(hello.ClientID, hello.Name),
		encoder:       wire.Encoder{Limits: limits, Reuse: true},
		pending:       make(map[int32]func(error)),
		subscriptions: make(map[uint64]*subscription),
	}
}

// goodbye ends the connection.
type goodbye struct{}

func (goodbye) Op() string { return "close" }

// keepAliveReply answers a keep-alive that asks for it.
type keepAliveReply struct{}

func (keepAliveReply) Op() string { return "answer a keep-alive" }

// Goodbye implements [socket.Driver].
func (d *driver) Goodbye() jms.Command { return goodbye{} }

// KeepAlive implements [socket.Driver].
func (d *driver) KeepAlive(buf []byte) []byte {
	beat := wire.KeepAliveInfo{ResponseRequired: d.options.KeepAliveResponseRequired}
	buf, _ = d.encoder.Append(buf, &beat) // it is smaller than the login that went before
	return buf
}

// Encode implements [socket.Driver].
func (d *driver) Encode(buf []byte, cmd jms.Command, done func(error)) ([]byte, error) {
	d.out = buf
	switch cmd := cmd.(type) {
	case *jms.Send:
		d.request(d.outgoing(&cmd.Envelope, wire.TransactionID{}), done)
	case *jms.Stage:
		d.stage(cmd, done)
	case *jms.Commit:
		d.commit(cmd, done)
	case *jms.Rollback:
		d.rollback(done)
	case *jms.Ack:
		d.acknowledge(cmd, wire.TransactionID{}, done)
	case *jms.Subscribe:
		d.subscribe(cmd, done)
	case *jms.Unsubscribe:
		d.unsubscribe(cmd, done)
	case *jms.SetWindow:
		d.setWindow(cmd, done)
	case *jms.Pull:
		d.pull(cmd, done)
	case *jms.Ping:
		d.barrier(done)
	case *jms.CreateTemp:
		d.manage(cmd.Destination, wire.DestinationAdd, done)
	case *jms.DeleteTemp:
		d.manage(cmd.Destination, wire.DestinationRemove, done)
	case *jms.DeleteDurable:
		d.request(&wire.RemoveSubscriptionInfo{ConnectionID: d.producer.ConnectionID, SubscriptionName: cmd.Name, ClientID: d.clientID}, done)
	case *jms.CheckScheduler:
		d.checkScheduler(done)
	case discard:
		d.request(d.step(cmd.tx, wire.TxRollback), func(error) {}) // a broker that has done so objects
	case resize:
		d.sendWindow(cmd.id, done)
	case release:
		d.request(&wire.RemoveInfo{ObjectID: cmd.id, LastDeliveredSequenceID: wire.UnknownDelivered}, done)
	case keepAliveReply:
		d.put(new(wire.KeepAliveInfo))
	case goodbye:
		d.request(&wire.RemoveInfo{ObjectID: d.producer.ConnectionID, LastDeliveredSequenceID: wire.UnknownDelivered}, done)
		d.put(new(wire.ShutdownInfo))
	default:
		d.refuse(fmt.Errorf("%s over OpenWire: %w", cmd.Op(), jms.ErrUnsupported))
	}
	return d.take()
}

// put adds a frame to the command in hand.
func (d *driver) put(cmd wire.Command) {
	if d.outErr != nil {
		return
	}
	d.commandID = d.commandID%math.MaxInt32 + 1
	cmd.Head().CommandID = d.commandID
	if m, ok := cmd.(*wire.Message); ok && d.lasting && len(m.Content) >= socket.WorthInserting {
		var at int
		d.out, at, d.outErr = d.encoder.AppendAround(d.out, m)
		d.link.Insert(at, m.Content)
	} else {
		d.out, d.outErr = d.encoder.Append(d.out, cmd)
	}
}

// request adds the last frame of the command in hand, and asks for an answer if done wants one.
func (d *driver) request(cmd wire.Command, done func(error)) {
	cmd.Head().ResponseRequired = done != nil
	if d.put(cmd); d.outErr == nil && done != nil {
		d.mu.Lock()
		d.pending[d.commandID] = done
		d.mu.Unlock()
	}
}

// barrier completes done once the broker has handled every earlier frame.
func (d *driver) barrier(done func(error)) {
	if done != nil {
		d.request(new(wire.FlushCommand), done)
	}
}

// refuse fails the command in hand, unless err is nil. None of its frames is then written.
func (d *driver) refuse(err error) {
	if d.outErr == nil {
		d.outErr = err
	}
}

// take ends the command in hand.
func (d *driver) take() ([]byte, error) {
	out, err := d.out, d.outErr
	if d.out, d.outErr, d.message.Content = nil, nil, nil; err != nil {
		d.encoder.Retract()
	}
	return out, err
}

// destination converts a destination that must be present.
func (d *driver) destination(dest jms.Destination) wire.Destination {
	converted := wire.DestinationOf(dest)
	if converted.Type == 0 {
		d.refuse(fmt.Errorf("destination %q over OpenWire: %w", dest, jms.ErrUnsupported))
	}
	return converted
}

func (d *driver) manage(dest jms.Destination, op wire.DestinationOp, done func(error)) {
	d.request(&wire.DestinationInfo{ConnectionID: d.producer.ConnectionID, Destination: d.destination(dest), Operation: op}, done)
}

// checkScheduler sends a message that cannot be delivered, with a delay that is no number. A
// scheduler complains of the delay; without one, the broker complains of the destination.
func (d *driver) checkScheduler(done func(error)) {
	probe := jms.Envelope{
		Destination: jms.NewDestination(jms.KindTempQueue, string(d.producer.ConnectionID)+":"+strconv.Itoa(math.MaxInt32)),
		Properties:  map[string]any{schedule.Delay: "x"},
	}
	d.request(d.outgoing(&probe, wire.TransactionID{}), func(answer error) {
		var err error
		if hasClass(answer, "DestinationDoesNotExistException") {
			err = fmt.Errorf(`%w: the broker's scheduler is off (set schedulerSupport="true" on it)`, jms.ErrUnsupported)
		}
		socket.Complete(d.events, done, err)
	})
}
