package openwire_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/openwire"
)

// FuzzReader checks that any bytes give a known error, or commands that can be passed on unchanged.
func FuzzReader(f *testing.F) {
	for _, frame := range recording(f) {
		f.Add(frame, false)
		f.Add(frame, true)
	}
	f.Fuzz(func(t *testing.T, stream []byte, stackTraces bool) {
		limits := openwire.Limits{MaxFrameSize: 1 << 20}
		read := func(stream []byte) (openwire.Command, error) {
			r := openwire.NewReader(bytes.NewReader(stream), limits)
			r.StackTraces = stackTraces
			return r.Read()
		}
		cmd, err := read(stream)
		if !succeeded(t, err) {
			return
		}
		switch cmd := cmd.(type) {
		case *openwire.Message:
			checkContent(t, cmd, limits)
		case *openwire.WireFormatInfo:
			_, err := openwire.WireFormat{}.Merge(cmd)
			succeeded(t, err)
		}

		// The first encoding may differ from the input, which has several ways to say the same.
		encoder := openwire.Encoder{StackTraces: stackTraces}
		first, err := encoder.Append(nil, cmd)
		if !succeeded(t, err) {
			return
		}
		again, err := read(first)
		require.NoError(t, err)
		second, err := encoder.Append(nil, again)
		require.NoError(t, err)
		require.Equal(t, first, second)
	})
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
