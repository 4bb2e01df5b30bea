package openwire_test

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/openwire"
)

// partsOf returns the fields of a message that can be changed one at a time.
func partsOf(m *openwire.Message) (parts []reflect.Value) {
	for _, whole := range []any{m, &m.Header, &m.MessageID} {
		for field, v := range reflect.ValueOf(whole).Elem().Fields() {
			if field.Name != "Kind" && field.Name != "Blob" {
				parts = append(parts, v)
			}
		}
	}
	return parts
}

// A run of like messages takes a shorter way in both directions, which must give what the long way does.
func TestAChangeToAnyFieldShowsInARunOfLikeMessages(t *testing.T) {
	for _, f := range []openwire.WireFormat{
		{}, {CacheEnabled: true}, {TightEncodingEnabled: true}, {TightEncodingEnabled: true, CacheEnabled: true},
	} {
		f, r := agreed(t, f), rand.New(rand.NewPCG(3, 4))
		var stream bytes.Buffer
		quick, plain, broker := &openwire.Encoder{Reuse: true}, new(openwire.Encoder), new(openwire.Encoder)
		reader := openwire.NewReader(&stream, openwire.Limits{})
		reader.Reuse = true
		for _, side := range []interface{ Agree(openwire.WireFormat) }{quick, plain, broker, reader} {
			side.Agree(f)
		}
		var m openwire.Message
		pass := func() {
			want, err := plain.Append(nil, &m)
			require.NoError(t, err)
			got, err := quick.Append(nil, &m)
			require.NoError(t, err)
			require.Equal(t, want, got)

			dispatch := &openwire.MessageDispatch{Destination: m.Destination, Message: &m, RedeliveryCounter: m.RedeliveryCounter}
			frame, err := broker.Append(nil, dispatch)
			require.NoError(t, err)
			stream.Write(frame)
			cmd, err := reader.Read()
			require.NoError(t, err)
			require.Equal(t, dispatch, cmd)
			cmd.(*openwire.MessageDispatch).Message.Content = nil
		}
		run := func() {
			for range 20 {
				pass()
			}
		}
		for _, part := range partsOf(&m) {
			m = openwire.Message{Kind: openwire.TypeBytesMessage, Content: []byte("a"), Timestamp: 1 << 40}
			m.MessageID.ProducerID.ConnectionID = "ID:c"
			run()
			for range 3 {
				fill(r, part)
				run()
			}
			part.SetZero()
			run()
		}
		m.MessageID.ProducerID.ConnectionID = "ID:c"
		for _, m.Content = range [][]byte{{}, nil, make([]byte, 100<<10), []byte("abc")} {
			run()
		}
		m.Kind = openwire.TypeTextMessage
		run()
		quick.Retract()
		plain.Retract()
		run()
	}
}
