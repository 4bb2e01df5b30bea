package openwire_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
)

// recordedText is TEXT in testdata/Record.java.
const recordedText = "n\x00 ü 世 🚀"

// recording returns the frames that ActiveMQ's Java client and broker exchanged in loose encoding.
func recording(tb testing.TB) [][]byte {
	tb.Helper()
	return framesOf(tb, "java.txt", "")
}

// framesOf returns the frames of one sender in a recording, or of both for "".
func framesOf(tb testing.TB, file, sender string) (frames [][]byte) {
	tb.Helper()
	text, err := os.ReadFile("testdata/" + file)
	require.NoError(tb, err)
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, sender) {
			frame, err := hex.DecodeString(strings.Fields(line)[1])
			require.NoError(tb, err)
			frames = append(frames, frame)
		}
	}
	return frames
}

var javaDefaults = openwire.WireFormat{TightEncodingEnabled: true, CacheEnabled: true, StackTraceEnabled: true}

func TestJavasDefaultEncodingSaysTheSameAsItsLooseOne(t *testing.T) {
	// gist leaves out what differs between two runs.
	run := regexp.MustCompile(`java-\d+-\d+`)
	gist := func(file, sender string, offer openwire.WireFormat) (said []string) {
		r := openwire.NewReader(bytes.NewReader(bytes.Join(framesOf(t, file, sender), nil)), openwire.Limits{})
		for {
			cmd, err := r.Read()
			if errors.Is(err, io.EOF) {
				return said
			}
			require.NoError(t, err)
			if md, ok := cmd.(*openwire.MessageDispatch); ok && md.Message.DataStructure == nil {
				cmd = md.Message
			}
			switch cmd := cmd.(type) {
			case *openwire.WireFormatInfo:
				f, err := offer.Merge(cmd)
				require.NoError(t, err)
				r.Agree(f)
			case *openwire.Message:
				text := fmt.Sprint(cmd.Kind, cmd.MessageID.String(), cmd.Destination, cmd.ReplyTo, cmd.TransactionID,
					cmd.CorrelationID, cmd.Persistent, cmd.Compressed, hex.EncodeToString(cmd.Content), hex.EncodeToString(cmd.Properties))
				said = append(said, run.ReplaceAllString(text, ""))
			case *openwire.ExceptionResponse:
				said = append(said, cmd.Exception.Class+cmd.Exception.Message)
			}
		}
	}
	for _, sender := range []string{"client", "broker"} {
		loose := gist("java.txt", sender, openwire.WireFormat{})
		assert.GreaterOrEqual(t, len(loose), 12)
		assert.Equal(t, loose, gist("java-tight.txt", sender, javaDefaults))
	}
}

// recorded returns the recording's commands of one type.
func recorded[C openwire.Command](t *testing.T) (commands []C) {
	t.Helper()
	for _, frame := range recording(t) {
		cmd, err := openwire.Decode(frame, openwire.Limits{})
		require.NoError(t, err)
		if c, ok := cmd.(C); ok {
			commands = append(commands, c)
		}
	}
	require.NotEmpty(t, commands)
	return commands
}

func encode(t *testing.T, cmd openwire.Command) []byte {
	t.Helper()
	frame, err := new(openwire.Encoder).Append(nil, cmd)
	require.NoError(t, err)
	return frame
}

func TestJavasFramesAreWrittenBackByteForByte(t *testing.T) {
	frames := recording(t)
	r := openwire.NewReader(iotest.OneByteReader(bytes.NewReader(bytes.Join(frames, nil))), openwire.Limits{})
	r.Reuse = true
	for i, frame := range frames {
		cmd, err := r.Read()
		require.NoError(t, err, "frame %d", i)
		assert.Equal(t, frame, encode(t, cmd), "frame %d", i)
		assert.Equal(t, len(frame), r.Size())
	}
	_, err := r.Read()
	assert.Equal(t, io.EOF, err)
}

func TestJavasMessagesHoldWhatItSent(t *testing.T) {
	bodies := []jms.Body{
		{Kind: jms.TextBody, Text: recordedText},
		{Kind: jms.BytesBody, Bytes: []byte{0, 0xff, 7}},
		{Kind: jms.MapBody, Map: map[string]any{"list": []any{recordedText, map[string]any{"deep": int64(9)}}, "nothing": nil}},
		{Kind: jms.StreamBody, Stream: []any{
			false, int8(-8), jms.Char('世'), int16(-16), int32(-32), int64(-64), float32(0.5), 0.25, recordedText, []byte{1},
		}},
		{Kind: jms.ObjectBody, Bytes: []byte("\xac\xed\x00\x05t\x00\x01xy")},
		{Kind: jms.NoBody},
	}
	messages := recorded[*openwire.Message](t)
	require.Len(t, messages, 2*len(bodies), "each body goes plain and then compressed")
	for i, m := range messages {
		want := bodies[i%len(bodies)]
		got, err := m.Body(openwire.Limits{})
		require.NoError(t, err)
		assert.Equal(t, want, got)

		if !m.Compressed && want.Kind != jms.MapBody { // a map's order is free
			var ours openwire.Message
			require.NoError(t, ours.SetBody(&want, false, nil, openwire.Limits{}))
			assert.Equal(t, m.Content, ours.Content, "%v content", want.Kind)
		}
	}

	text := messages[0]
	assert.Equal(t, recordedText, text.CorrelationID)
	assert.Equal(t, jms.Topic("replies"), text.ReplyTo.JMS())
	assert.Equal(t, jms.KindTempQueue, text.Destination.JMS().Kind())
	assert.Regexp(t, `^ID:java-[-\d]+:1:1:1:1$`, text.MessageID.String())
	properties, err := openwire.DecodeMap(text.Properties, openwire.Limits{})
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"text": recordedText, "count": int32(42)}, properties)
}

func TestTheBrokersExceptionIsRead(t *testing.T) {
	exception := recorded[*openwire.ExceptionResponse](t)[0].Exception
	assert.Equal(t, "javax.jms.InvalidDestinationException", exception.Class)
	assert.Contains(t, exception.Message, "nobody")
}
