package openwire_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/openwire"
)

const stackTraces, tight, cache = 1, 2, 4

func formatOf(tb testing.TB, options uint8) openwire.WireFormat {
	tb.Helper()
	return agreed(tb, openwire.WireFormat{
		StackTraceEnabled: options&stackTraces != 0, TightEncodingEnabled: options&tight != 0, CacheEnabled: options&cache != 0,
	})
}

// FuzzReader checks that any bytes give a known error, or commands that can be passed on unchanged.
func FuzzReader(f *testing.F) {
	for _, frame := range recording(f) {
		f.Add(frame, uint8(0))
		f.Add(frame, uint8(stackTraces))
	}
	for _, sender := range []string{"client", "broker"} {
		frames := framesOf(f, "java-tight.txt", sender)[1:]
		for i, frame := range frames {
			f.Add(frame, uint8(stackTraces|tight|cache))
			f.Add(bytes.Join(frames[max(i-2, 0):i+1], nil), uint8(stackTraces|tight|cache))
		}
	}
	for options := range uint8(8) {
		var run []byte
		encoder := new(openwire.Encoder)
		encoder.Agree(formatOf(f, options))
		for n := range int64(4) {
			m := &openwire.Message{Destination: openwire.Destination{Type: openwire.TypeQueue, Name: "q"}, Timestamp: n + 1, Content: []byte("abc")}
			m.MessageID.ProducerID.ConnectionID = "ID:c"
			run, _ = encoder.Append(run, &openwire.MessageDispatch{Message: m})
		}
		f.Add(run, options)
	}
	f.Fuzz(func(t *testing.T, stream []byte, options uint8) {
		limits := openwire.Limits{MaxFrameSize: 1 << 20}
		format := formatOf(t, options)
		// relay reads commands until an error, and writes them again.
		relay := func(stream []byte, reuse bool) (out []byte, err error) {
			r, w := openwire.NewReader(bytes.NewReader(stream), limits), new(openwire.Encoder)
			r.Reuse = reuse
			r.Agree(format)
			w.Agree(format)
			for err == nil {
				var cmd openwire.Command
				if cmd, err = r.Read(); err == nil {
					checkCommand(t, cmd, limits)
					out, err = w.Append(out, cmd)
				}
			}
			return out, err
		}
		// The first encoding may differ from the input, which has several ways to say the same.
		first, err := relay(stream, false)
		succeeded(t, err)
		reused, reusedErr := relay(stream, true)
		require.Equal(t, first, reused)
		require.Equal(t, err, reusedErr)
		second, err := relay(first, false)
		require.Equal(t, io.EOF, err)
		require.Equal(t, first, second)
	})
}

func checkCommand(t *testing.T, cmd openwire.Command, limits openwire.Limits) {
	switch cmd := cmd.(type) {
	case *openwire.Message:
		checkContent(t, cmd, limits)
	case *openwire.WireFormatInfo:
		_, err := openwire.WireFormat{}.Merge(cmd)
		succeeded(t, err)
	}
}

func checkContent(t *testing.T, m *openwire.Message, limits openwire.Limits) {
	if properties, err := openwire.DecodeMap(m.Properties, limits); succeeded(t, err) {
		_, err := openwire.AppendMap(nil, properties, limits)
		succeeded(t, err)
	}
	_, err := m.Body(limits)
	succeeded(t, err)
}

// succeeded reports whether err is nil, and fails the test if it is of no known kind.
func succeeded(t *testing.T, err error) bool {
	t.Helper()
	for _, known := range []error{openwire.ErrMalformed, openwire.ErrLimit, openwire.ErrVersion, io.EOF, io.ErrUnexpectedEOF} {
		if errors.Is(err, known) {
			return false
		}
	}
	require.NoError(t, err)
	return true
}
