package openwire_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/transport/openwire"
	"github.com/gojms/gojms/jms"
)

func TestAMessageOverTheBrokersLimitFailsAlone(t *testing.T) {
	linked(t, openwire.Options{}, wire.WireFormat{MaxFrameSize: 3024}, func(t *testing.T, p *peer) {
		large := p.submit(&jms.Send{Envelope: textTo("large", strings.Repeat("x", 2000))})
		small := p.submit(&jms.Send{Envelope: textTo("small", "x")})
		err := <-large
		assert.ErrorIs(t, err, jms.ErrNotSent)
		assert.ErrorContains(t, err, "over the limit of 2000 bytes", "the broker needs 1 KiB to deliver it")

		m := next[*wire.Message](p)
		assert.Equal(t, "small", m.Destination.Name)
		p.answer(m)
		assert.NoError(t, <-small)
	})
}

func TestATransactionWithAnUnwritableMemberCommitsNothing(t *testing.T) {
	linked(t, openwire.Options{}, activeMQ, func(t *testing.T, p *peer) {
		good, bad := textTo("q", "good"), textTo("q", "\xff")
		assert.ErrorIs(t, <-p.submit(&jms.Stage{Messages: []*jms.Envelope{&good, &bad}}), jms.ErrNotSent)
		assert.ErrorIs(t, <-p.submit(new(jms.Commit)), jms.ErrNotSent)
		p.submit(new(jms.Ping))
		next[*wire.FlushCommand](p)
	})
}

func TestTheErrorOfADyingBrokerIsNoRefusal(t *testing.T) {
	linked(t, openwire.Options{}, activeMQ, func(t *testing.T, p *peer) {
		result := p.submit(&jms.Send{Envelope: textTo("q", "x")})
		p.refuse(next[*wire.Message](p), "javax.jms.ResourceAllocationException", "full")
		assert.Equal(t, &jms.BrokerError{Class: "javax.jms.ResourceAllocationException", Text: "full"}, <-result)

		result = p.submit(&jms.Send{Envelope: textTo("q", "x")})
		p.refuse(next[*wire.Message](p), "java.io.IOException", "journal closed")
		err := <-p.lost
		assert.ErrorContains(t, err, "journal closed")
		assert.NotErrorIs(t, err, jms.ErrRefused)
		assert.Empty(t, result, "the broker may have stored it")
	})
}

func TestAnErrorThatNamesNoCommandIsAFault(t *testing.T) {
	linked(t, openwire.Options{}, activeMQ, func(t *testing.T, p *peer) {
		p.write(&wire.ConnectionError{Exception: &wire.Throwable{Class: "javax.jms.JMSException", Message: "no such queue"}})
		assert.ErrorContains(t, <-p.faults, "no such queue")
		assert.Empty(t, p.lost)
	})
}

func TestCompressedBodies(t *testing.T) {
	o := openwire.Options{Compress: true, MaxInflatedSize: 10_000}
	linked(t, o, activeMQ, func(t *testing.T, p *peer) {
		p.submit(&jms.Subscribe{ID: 1, Destination: jms.Queue("q"), Window: 10})
		consumer := next[*wire.ConsumerInfo](p)
		deliver := func(m *wire.Message) (jms.Body, error) {
			p.write(&wire.MessageDispatch{ConsumerID: consumer.ConsumerID, Message: m})
			return (<-p.deliveries).DecodeBody()
		}

		sent := textTo("q", strings.Repeat("é", 1000))
		p.submit(&jms.Send{Envelope: sent})
		m := next[*wire.Message](p)
		assert.Less(t, len(m.Content), 100)
		body, err := deliver(m)
		require.NoError(t, err)
		assert.Equal(t, sent.Body, body)

		require.NoError(t, m.SetBody(&jms.Body{Kind: jms.TextBody, Text: strings.Repeat("x", 10_000)}, true, nil, wire.Limits{}))
		body, err = deliver(m)
		assert.ErrorContains(t, err, "inflated size is over the limit of 10000 bytes")
		assert.Equal(t, m.Content, body.Bytes, "a dead letter can still carry it")
		assert.Empty(t, p.lost)
	})
}
