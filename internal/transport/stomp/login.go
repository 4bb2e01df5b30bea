package stomp

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	wire "github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// session is what a login leaves behind.
type session struct {
	reader  *wire.Reader
	version wire.Version
	pulse   socket.Pulse
	// connectionID is the broker's name for the socket, or empty if that is not known.
	connectionID string
	// recodes is set if the broker converts text between UTF-8 and Java's own form of it.
	recodes bool
}

// beatsPerLimit is how many heart-beats fit in the silence that ends a link. Classic allows no slack,
// and can itself let two intervals pass.
const beatsPerLimit = 3

func (s *session) login(c *socket.Conn, in io.Reader, newest wire.Version, host, clientID string) error {
	o := &c.Options
	limit := max(o.MaxInactivity, 0).Truncate(time.Millisecond)
	offer := wire.HeartBeat{Send: limit, Expect: limit / beatsPerLimit}
	greeting := wire.Builder{Version: wire.V11}
	greeting.Command("CONNECT").Header("accept-version", wire.Accept(wire.V11, newest)).
		Header("host", cmp.Or(host, o.Host())).Header("heart-beat", offer.String())
	for _, h := range []wire.Header{{Name: "login", Value: o.User}, {Name: "passcode", Value: o.Password}, {Name: "client-id", Value: clientID}} {
		if strings.TrimFunc(h.Value, func(r rune) bool { return r <= ' ' }) != h.Value {
			return fmt.Errorf("%w: over STOMP, ActiveMQ drops the white space at the ends of the %s: use tcp://", jms.ErrIncompatible, h.Name)
		}
		greeting.Optional(h.Name, h.Value)
	}
	greeting.End(nil)
	if err := c.Greet(greeting.Buf); err != nil {
		return err
	}

	s.reader = wire.NewReader(in, wire.Limits{HeaderLine: o.MaxFrameSize, Headers: maxHeadersIn, Frame: o.MaxFrameSize})
	f, err := s.reader.Read()
	if err != nil {
		return fmt.Errorf("read the greeting: %w", err)
	}
	if err := checkWelcome(f, o.TLS != nil); err != nil {
		return err
	}
	s.version, _ = wire.Negotiate(f.Get("version"))
	theirs, err := wire.ParseHeartBeat(cmp.Or(f.Get("heart-beat"), "0,0"))
	if err != nil || s.version == wire.V10 {
		return fmt.Errorf("%w: the broker does not speak STOMP 1.1 or 1.2: use tcp://", jms.ErrIncompatible)
	}
	agreed := offer.Agree(theirs)
	s.pulse = socket.Pulse{Send: agreed.Send / beatsPerLimit, Expect: agreed.Expect * beatsPerLimit}
	s.reader.Version, s.reader.FromClassic, s.recodes = s.version, true, recodes(f.Get("server"))
	if clientID == "" {
		s.connectionID = f.Get("session")
	}
	return nil
}

// maxHeadersIn is far above what a STOMP sender may use, since other senders' properties have no limit.
const maxHeadersIn = 1 << 16

// artemisRefusal matches the words in which Artemis turns down a CONNECT.
var artemisRefusal = regexp.MustCompile(`^(AMQ\d{6}|Security Error occurred)`)

// checkWelcome lets only ActiveMQ Classic's CONNECTED pass. An ERROR names no server, so it is told
// by its words.
func checkWelcome(f *wire.Frame, secure bool) error {
	amqp, openWire := "amqp://", "tcp://"
	if secure {
		amqp, openWire = "amqps://", "ssl://"
	}
	switch server, message := f.Get("server"), f.Get("message"); {
	case strings.HasPrefix(server, "RabbitMQ"), message == "Bad CONNECT":
		return fmt.Errorf("%w: this is RabbitMQ, whose STOMP can lose messages: use %s and its AMQP port", jms.ErrIncompatible, amqp)
	case strings.Contains(server, "Artemis"), artemisRefusal.MatchString(message):
		return fmt.Errorf("%w: this is ActiveMQ Artemis, whose STOMP can lose messages: use %s for OpenWire", jms.ErrIncompatible, openWire)
	case f.Command == "ERROR":
		err := failure(exception(f))
		if hasClass(err, "SecurityException") {
			return fmt.Errorf("%w: %w", jms.ErrAuthentication, err)
		}
		return fmt.Errorf("log in: %w", err)
	case !strings.HasPrefix(server, "ActiveMQ/"):
		return fmt.Errorf("%w: STOMP is supported on ActiveMQ Classic only, and this server calls itself %.80q", jms.ErrIncompatible, server)
	}
	return nil
}

// recodes reports whether a server header names 5.18.6, 6.1.4 or a later release of either line.
func recodes(server string) bool {
	v := make([]int, 3)
	_, _ = fmt.Sscanf(server, "ActiveMQ/%d.%d.%d", &v[0], &v[1], &v[2]) // what is missing counts as 0
	first := []int{6, 1, 4}
	if v[0] == 5 {
		first = []int{5, 18, 6}
	}
	return slices.Compare(v, first) >= 0
}

// exchange writes the frames in hand before the link has started, and reads the next frame.
func (d *driver) exchange(c *socket.Conn) (*wire.Frame, error) {
	_, _ = c.Write(d.KeepAlive(d.out.Buf)) // a failure shows in the read
	d.out.Buf = nil
	return d.read()
}

var errHungUp = errors.New("the broker closed the connection after the login")

// read returns the next frame, for a socket that is not yet a link.
func (s *session) read() (*wire.Frame, error) {
	f, err := s.reader.Read()
	if hungUp(err) {
		err = fmt.Errorf("%w: %w", errHungUp, err)
	}
	return f, err
}

// hungUp reports whether an error means that the broker has closed the socket.
func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// checkTransformations makes a subscription that leaves no trace. A broker without the XStream
// library, such as Debian's, closes the socket over any frame that asks for a transformation.
func (d *driver) checkTransformations(c *socket.Conn) error {
	d.trial(&jms.Subscribe{Destination: jms.Topic("ActiveMQ.Advisory.None.>")}, func(error) {})
	for len(d.pending) > 0 {
		f, err := d.exchange(c)
		if err != nil {
			return err
		}
		d.answer(f, nil) // a refusal serves as well as a receipt
	}
	return nil
}
