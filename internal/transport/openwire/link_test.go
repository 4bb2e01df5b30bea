package openwire_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/transport/openwire"
	"github.com/gojms/gojms/jms"
)

func TestKeepAlivesGoBothWaysAtTheAgreedPace(t *testing.T) {
	const limit = 3 * time.Second
	linked(t, openwire.Options{}, wire.WireFormat{MaxInactivityDuration: limit}, func(t *testing.T, p *peer) {
		for range 100 {
			last := time.Now()
			next[*wire.KeepAliveInfo](p)
			require.LessOrEqual(t, time.Since(last), limit/3)
			p.write(new(wire.KeepAliveInfo))
		}
		assert.Empty(t, p.lost)

		last := time.Now()
		err := <-p.lost
		assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
		assert.ErrorContains(t, err, "broker:61616: the broker was silent for 3s")
		assert.WithinRange(t, time.Now(), last.Add(limit), last.Add(limit*5/4))
	})
}

func TestAKeepAliveIsAnsweredIfItAsks(t *testing.T) {
	linked(t, openwire.Options{}, activeMQ, func(t *testing.T, p *peer) {
		start := time.Now()
		p.write(&wire.KeepAliveInfo{ResponseRequired: true})
		assert.False(t, next[*wire.KeepAliveInfo](p).ResponseRequired)
		assert.Zero(t, time.Since(start))
	})
}

func TestSilenceIsAllowedIfTheBrokerSaysSo(t *testing.T) {
	linked(t, openwire.Options{}, wire.WireFormat{}, func(t *testing.T, p *peer) {
		time.Sleep(time.Hour)
		result := p.submit(new(jms.Ping))
		p.answer(next[*wire.FlushCommand](p))
		assert.NoError(t, <-result)
	})
}

func TestASlowFrameCountsAsLife(t *testing.T) {
	linked(t, openwire.Options{}, activeMQ, func(t *testing.T, p *peer) {
		p.writeBytes("\x00\x01\x00\x00\x15")
		for range 20 {
			time.Sleep(activeMQ.MaxInactivityDuration / 2)
			p.writeBytes("\x00")
		}
		assert.Empty(t, p.lost)
	})
}

func TestBadBytesEndTheLinkWithTheirCause(t *testing.T) {
	for says, data := range map[string]string{
		"a frame claims type 238":                          "\x00\x00\x00\x06\xee12345",
		"a field runs past the end":                        "\x00\x00\x00\x03\x1e\x00\x00",
		"over the limit of 104857600 bytes (maxFrameSize)": "\x7f\x00\x00\x00\x15",
		"the broker is shutting down":                      "\x00\x00\x00\x06\x0b\x00\x00\x00\x00\x00",
		"closed the connection: unexpected EOF":            "\x00\x00\x00\x0a\x1e\x00",
		"closed the connection: EOF":                       "",
	} {
		linked(t, openwire.Options{}, activeMQ, func(t *testing.T, p *peer) {
			start, unanswered := time.Now(), p.submit(new(jms.Ping))
			next[*wire.FlushCommand](p)
			p.writeBytes(data)
			p.near.Close()
			assert.ErrorContains(t, <-p.lost, says)
			assert.Zero(t, time.Since(start))
			assert.Empty(t, unanswered)
		})
	}
}

// jam sends more than the socket holds, to a peer that does not read.
func jam(p *peer) {
	p.submit(&jms.Send{Envelope: textTo("q", strings.Repeat("x", 8<<20))})
	synctest.Wait()
}

func TestCloseObeysItsContextWhileTheBrokerDoesNotRead(t *testing.T) {
	linked(t, openwire.Options{}, activeMQ, func(t *testing.T, p *peer) {
		jam(p)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		assert.ErrorIs(t, p.link.Close(ctx), context.DeadlineExceeded)
		assert.Equal(t, time.Second, time.Since(start))
		assert.ErrorIs(t, <-p.lost, jms.ErrClosed)
	})
}

func TestAWriteTimeoutEndsTheLink(t *testing.T) {
	linked(t, openwire.Options{WriteTimeout: time.Second}, activeMQ, func(t *testing.T, p *peer) {
		jam(p)
		assert.ErrorContains(t, <-p.lost, "a write took more than 1s")
	})
}

func TestCloseWritesWhatIsQueuedAndSaysGoodbye(t *testing.T) {
	linked(t, openwire.Options{}, activeMQ, func(t *testing.T, p *peer) {
		p.link.Submit(&jms.Send{Envelope: textTo("q", "last")}, nil)
		closed := make(chan error)
		go func() { closed <- p.link.Close(t.Context()) }()
		next[*wire.Message](p)
		goodbye := next[*wire.RemoveInfo](p)
		next[*wire.ShutdownInfo](p)
		p.answer(goodbye)
		assert.NoError(t, <-closed)
		assert.ErrorIs(t, <-p.lost, jms.ErrClosed)
	})
}
