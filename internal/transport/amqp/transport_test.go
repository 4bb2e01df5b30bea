package amqp_test

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gojms/gojms/internal/transport/amqp"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// peer is a scripted broker. It reads the protocol header, and then writes each of its answers after
// reading that many frames.
type peer struct {
	answers []answer
	// linger keeps the socket open and silent afterwards.
	linger bool
}

type answer struct {
	after int
	data  string
}

func (p peer) DialContext(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	go func() {
		defer server.Close()
		_, _ = io.CopyN(io.Discard, server, 8)
		for _, a := range p.answers {
			for range a.after {
				var head [7]byte
				_, _ = io.ReadFull(server, head[:])
				_, _ = io.CopyN(io.Discard, server, int64(binary.BigEndian.Uint32(head[3:]))+1)
			}
			if a.data != "" {
				_, _ = io.WriteString(server, a.data)
			}
		}
		if p.linger {
			_, _ = io.Copy(io.Discard, server)
		}
	}()
	return client, nil
}

func (p peer) dial(t *testing.T, events jms.Events) (jms.Link, error) {
	o := socket.Options{HostPort: "rabbit.invalid:5672", User: "app", Password: "hunter2", Dialer: p}
	return amqp.New(amqp.Options{Options: o}).Dial(t.Context(), jms.Hello{Name: "ID:test", Events: events})
}

// method returns the frame for a method of the class "connection".
func method(id byte, arguments string) string {
	frame := binary.BigEndian.AppendUint32([]byte{1, 0, 0}, uint32(4+len(arguments)))
	return string(append(frame, 0, 10, 0, id)) + arguments + "\xce"
}

func closing(code uint16, reason string) string {
	return method(50, string(append(binary.BigEndian.AppendUint16(nil, code), byte(len(reason))))+reason+"\x00\x00\x00\x00")
}

var (
	start  = answer{0, method(10, "\x00\x09"+"\x00\x00\x00\x00"+"\x00\x00\x00\x05PLAIN"+"\x00\x00\x00\x05en_US")}
	tune   = answer{1, method(30, "\x07\xff"+"\x00\x02\x00\x00"+"\x00\x3c")}
	opened = answer{2, method(41, "\x00")}
)

func TestOnlyWhatThePeerSaysMakesADialFailForGood(t *testing.T) {
	for name, c := range map[string]struct {
		answers []answer
		final   error
		text    string
	}{
		"AMQP 1.0":           {[]answer{{0, "AMQP\x00\x01\x00\x00"}}, jms.ErrIncompatible, "speaks AMQP 1.0"},
		"AMQP 1.0 with SASL": {[]answer{{0, "AMQP\x03\x01\x00\x00"}}, jms.ErrIncompatible, "speaks AMQP 1.0"},
		"AMQP 0-10":          {[]answer{{0, "AMQP\x01\x01\x00\x0a"}}, jms.ErrIncompatible, "another version"},
		"wrong password":     {[]answer{start, {1, closing(403, "ACCESS_REFUSED - Login was refused")}}, jms.ErrAuthentication, "Login was refused"},
		"unknown host":       {[]answer{start, tune, {2, closing(530, "NOT_ALLOWED - vhost a not found")}}, jms.ErrAuthentication, "vhost a not found"},
		"connection limit":   {[]answer{start, tune, {2, closing(530, "NOT_ALLOWED - connection limit (1) is reached")}}, nil, "connection limit"},
		"host is down":       {[]answer{start, tune, {2, closing(541, "INTERNAL_ERROR - vhost '/' is down")}}, nil, "is down"},
		"dies at the login":  {[]answer{start, {1, ""}}, nil, "closed the connection"},
		"dies at the open":   {[]answer{start, tune, {2, ""}}, nil, "closed the connection"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := peer{answers: c.answers}.dial(t, jms.Events{})
			require.ErrorContains(t, err, c.text)
			assert.NotContains(t, err.Error(), "hunter2")
			for _, final := range []error{jms.ErrAuthentication, jms.ErrIncompatible} {
				assert.Equal(t, errors.Is(c.final, final), errors.Is(err, final), final)
			}
		})
	}
}

func TestASilentBrokerLosesTheLinkAndCompletesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lost, began := make(chan error, 1), time.Now()
		l, err := peer{[]answer{start, tune, opened}, true}.dial(t, jms.Events{Lost: func(cause error) { lost <- cause }})
		require.NoError(t, err)
		l.Submit(&jms.Ping{}, func(err error) { t.Errorf("completed with %v", err) })
		assert.ErrorIs(t, <-lost, os.ErrDeadlineExceeded)
		assert.InDelta(t, 35, time.Since(began).Seconds(), 5)
		assert.NoError(t, l.Close(t.Context()))
	})
}

func TestCloseEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		losses := 0
		l, err := peer{[]answer{start, tune, opened}, true}.dial(t, jms.Events{Lost: func(error) { losses++ }})
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.ErrorIs(t, l.Close(ctx), context.DeadlineExceeded)
		assert.NoError(t, l.Close(ctx))
		assert.Equal(t, 1, losses)
	})
}
