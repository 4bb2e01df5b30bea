package socket

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/gojms/gojms/jms"
)

// Protocol is what a port speaks.
type Protocol string

// The protocols that a transport can ask for.
const (
	OpenWire Protocol = "OpenWire"
	STOMP    Protocol = "STOMP"
	AMQP     Protocol = "AMQP"
)

// Others that may answer.
const (
	unknownPeer Protocol = ""
	httpPeer    Protocol = "HTTP"
	tlsPeer     Protocol = "TLS"
)

// scheme returns how a URL asks for the protocol.
func (p Protocol) scheme(secure bool) string {
	schemes := map[Protocol][2]string{
		OpenWire: {"tcp://", "ssl://"},
		STOMP:    {"stomp://", "stomp+ssl://"},
		AMQP:     {"amqp://", "amqps://"},
	}[p]
	if secure {
		return schemes[1]
	}
	return schemes[0]
}

// signatureSize is how many bytes tell the protocols apart. A failed TLS handshake shows no more.
const signatureSize = 5

// identify names the protocol of a peer's first bytes.
func identify(first []byte) Protocol {
	switch s := string(first[:signatureSize]); {
	case s[:2] == "\x00\x00" && s[4] == 1: // a short frame that is a WireFormatInfo
		return OpenWire
	case s == "CONNE" || s == "ERROR":
		return STOMP
	case s[:4] == "AMQP" || s[:3] == "\x01\x00\x00": // a refusal, or a method on channel 0
		return AMQP
	case s == "HTTP/":
		return httpPeer
	case s[:2] == "\x15\x03" || s[:2] == "\x16\x03": // an alert or a handshake
		return tlsPeer
	default:
		return unknownPeer
	}
}

// wrongPeer describes a peer that the URL does not fit. secure says whether it spoke through TLS.
func (c *Conn) wrongPeer(peer Protocol, first []byte, secure bool) error {
	var advice string
	switch peer {
	case tlsPeer:
		advice = fmt.Sprintf("the port expects TLS: use %s", c.protocol.scheme(true))
	case httpPeer:
		advice = fmt.Sprintf("the port speaks HTTP, as a web console does: use the broker's %s port", c.protocol)
	case unknownPeer:
		advice = fmt.Sprintf("the port does not speak %s: its answer starts with %q", c.protocol, first)
	case c.protocol:
		advice = fmt.Sprintf("the port speaks %s without TLS: use %s, or the broker's TLS port", peer, peer.scheme(false))
	default:
		advice = fmt.Sprintf("the port speaks %s, not %s: use %s, or the broker's %s port", peer, c.protocol, peer.scheme(secure), c.protocol)
	}
	return fmt.Errorf("%w: %s", jms.ErrIncompatible, advice)
}

// diagnose explains a failure that came before the peer's greeting. Only what the peer has said makes
// it incompatible: a broker that is dying, or a proxy with nothing behind it, just closes.
func (c *Conn) diagnose(err error) error {
	if record, ok := errors.AsType[tls.RecordHeaderError](err); ok && record.Conn != nil {
		if peer := identify(record.RecordHeader[:]); peer != unknownPeer {
			return c.wrongPeer(peer, record.RecordHeader[:], false)
		}
		return fmt.Errorf("%w: the port does not speak TLS: try %s", jms.ErrIncompatible, c.protocol.scheme(false))
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w: the broker's certificate is not accepted: %w", jms.ErrIncompatible, err)
	}
	if advice := alertAdvice(err); advice != "" {
		return fmt.Errorf("%w: %s: %w", jms.ErrIncompatible, advice, err)
	}
	return fmt.Errorf("%w%s", err, c.hint())
}

// probeDelay is how long a TLS handshake may take before the port is tried in plain text, and how
// long such a try lasts.
const probeDelay = 2 * time.Second

// probe opens a second connection in plain text, says hello, and returns an error only if the port
// answers in the suspected protocol. It sends no credentials.
func (c *Conn) probe(ctx context.Context, suspect Protocol, hello string) error {
	ctx, cancel := context.WithTimeout(ctx, probeDelay)
	defer cancel()
	first := make([]byte, signatureSize)
	if conn, err := c.Options.Dialer.DialContext(ctx, "tcp", c.Options.HostPort); err == nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		if hello != "" {
			_, _ = io.WriteString(conn, hello) // a port that fails either call has not answered
		}
		_, _ = io.ReadFull(conn, first)
	}
	if identify(first) != suspect {
		return nil
	}
	return c.wrongPeer(suspect, first, false)
}

// alertAdvice explains a TLS alert from the peer, if it is one that another attempt would meet again.
func alertAdvice(err error) string {
	remote, ok := errors.AsType[*net.OpError](err)
	if !ok || remote.Op != "remote error" {
		return ""
	}
	// crypto/tls does not export the type of an alert.
	switch alert := strings.TrimPrefix(remote.Err.Error(), "tls: "); {
	case strings.Contains(alert, "certificate"):
		return "the broker needs a client certificate that it trusts"
	case alert == "handshake failure":
		return "the broker needs a client certificate, or other TLS settings"
	case alert == "protocol version not supported", alert == "insufficient security level", alert == "unrecognized name":
		return "the broker does not accept these TLS settings"
	default:
		return ""
	}
}

// hint lists the likely reasons why a peer closes or stays silent before its greeting.
func (c *Conn) hint() string {
	other := fmt.Sprintf("expect TLS (%s)", c.protocol.scheme(true))
	if c.Options.TLS != nil {
		other = fmt.Sprintf("need a client certificate, have no TLS (%s)", c.protocol.scheme(false))
	}
	return fmt.Sprintf(" (the broker may be starting, stopping or full, or the port may %s or not speak %s)", other, c.protocol)
}
