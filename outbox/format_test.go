package outbox

import (
	"encoding/hex"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

// firstFormat is a message as outbox/1 stores it. Every later release must read it.
var firstFormat, _ = hex.DecodeString("" +
	"0000000b00046b696e640201000a70657273697374656e74010100087072696f72697479020700077265706c79546f090009746f706963" +
	"3a2f2f72000d636f7272656c6174696f6e49440900016300047479706509000174000767726f7570494409000167000d67726f75705365" +
	"7175656e63650500000002000a65787069726174696f6e06000003bb2cc3d800000a70726f706572746965730b0000000100016e040003" +
	"00047465787409000568656c6c6f")

func TestFirstFormatIsRead(t *testing.T) {
	msg, err := decode("ID:1", firstFormat)
	require.NoError(t, err)
	got, err := msg.Envelope()
	require.NoError(t, err)
	require.Equal(t, jms.Envelope{
		ID: "ID:1", Persistent: true, Priority: 7, ReplyTo: jms.Topic("r"), CorrelationID: "c", Type: "t",
		GroupID: "g", GroupSequence: 2, Expiration: time.UnixMilli(4102444800000),
		Properties: map[string]any{"n": int16(3)}, Body: jms.Body{Kind: jms.TextBody, Text: "hello"},
	}, got)
}

func TestCutMessagesAreDamaged(t *testing.T) {
	for n := range firstFormat {
		_, err := decode("ID:1", firstFormat[:n])
		require.ErrorContains(t, err, "damaged", n)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(firstFormat)
	f.Fuzz(func(t *testing.T, data []byte) {
		msg, err := decode("ID:1", data)
		require.NotEqual(t, msg == nil, err == nil)
	})
}
