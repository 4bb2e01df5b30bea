package openwire_test

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gojms/gojms/internal/broker/pipe"
	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/transport/openwire"
	"github.com/gojms/gojms/jms"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A peer is the broker's end of one link, which the test plays by hand.
type peer struct {
	t         *testing.T
	near, far net.Conn
	in        *wire.Reader

	link       jms.Link
	dialled    chan error
	lost       chan error
	faults     chan error
	deliveries chan jms.Delivery
}

// activeMQ is what ActiveMQ offers by default.
var activeMQ = wire.WireFormat{MaxInactivityDuration: 30 * time.Second, MaxInactivityInitialDelay: 10 * time.Second}

// dialling runs test on a fake clock, while a transport dials the peer.
func dialling(t *testing.T, o openwire.Options, test func(t *testing.T, p *peer)) {
	synctest.Test(t, func(t *testing.T) {
		p := &peer{
			t: t, dialled: make(chan error, 1), lost: make(chan error, 1),
			faults: make(chan error, 10), deliveries: make(chan jms.Delivery, 10),
		}
		p.far, p.near = pipe.New()
		p.in = wire.NewReader(p.near, wire.Limits{})
		o.HostPort, o.Dialer = "broker:61616", p
		go func() {
			var err error
			p.link, err = openwire.New(o).Dial(t.Context(), jms.Hello{Name: "ID:test", Events: jms.Events{
				Lost:    func(err error) { p.lost <- err },
				Fault:   func(err error) { p.faults <- err },
				Deliver: func(_ uint64, d *jms.Delivery) { p.deliveries <- *d },
			}})
			p.dialled <- err
		}()
		defer time.Sleep(time.Minute) // for the link to notice
		defer p.near.Close()
		test(t, p)
	})
}

// linked is dialling, from the point at which the login has succeeded.
func linked(t *testing.T, o openwire.Options, offer wire.WireFormat, test func(t *testing.T, p *peer)) {
	dialling(t, o, func(t *testing.T, p *peer) {
		p.answer(p.greet(offer))
		next[*wire.SessionInfo](p)
		p.answer(next[*wire.ProducerInfo](p))
		require.NoError(t, <-p.dialled)
		test(t, p)
	})
}

func (p *peer) DialContext(context.Context, string, string) (net.Conn, error) { return p.far, nil }

// greet exchanges wire formats, and returns the login that follows.
func (p *peer) greet(offer wire.WireFormat) *wire.ConnectionInfo {
	info, err := offer.Info()
	require.NoError(p.t, err)
	p.write(info)
	next[*wire.WireFormatInfo](p)
	return next[*wire.ConnectionInfo](p)
}

// next reads a command, which must be a C.
func next[C wire.Command](p *peer) C {
	p.t.Helper()
	cmd, err := p.in.Read()
	require.NoError(p.t, err)
	require.IsType(p.t, *new(C), cmd)
	return cmd.(C)
}

func (p *peer) write(cmd wire.Command) {
	frame, err := new(wire.Encoder).Append(nil, cmd)
	require.NoError(p.t, err)
	p.writeBytes(string(frame))
}

func (p *peer) writeBytes(data string) {
	_, err := p.near.Write([]byte(data))
	require.NoError(p.t, err)
}

func (p *peer) answer(cmd wire.Command) { p.write(&wire.Response{CorrelationID: cmd.Head().CommandID}) }

func (p *peer) refuse(cmd wire.Command, class, text string) {
	p.write(&wire.ExceptionResponse{CorrelationID: cmd.Head().CommandID, Exception: &wire.Throwable{Class: class, Message: text}})
}

// submit gives the link a command, and returns where its result comes.
func (p *peer) submit(cmd jms.Command) <-chan error {
	result := make(chan error, 1)
	p.link.Submit(cmd, func(err error) { result <- err })
	return result
}

func textTo(queue, text string) jms.Envelope {
	return jms.Envelope{Destination: jms.Queue(queue), Body: jms.Body{Kind: jms.TextBody, Text: text}}
}
