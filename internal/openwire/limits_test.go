package openwire_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
)

// cheaply returns the error of f, which must not allocate much to arrive at it.
func cheaply(t *testing.T, f func() error) error {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := f()
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20), "bytes allocated")
	return err
}

func read(t *testing.T, stream []byte, limits openwire.Limits) error {
	t.Helper()
	return cheaply(t, func() error {
		_, err := openwire.NewReader(bytes.NewReader(stream), limits).Read()
		return err
	})
}

func frameStart(size uint32, t openwire.Type) []byte {
	return append(binary.BigEndian.AppendUint32(nil, size), byte(t))
}

func TestTheFrameLimitIsExact(t *testing.T) {
	m := &openwire.Message{Content: make([]byte, 1000)}
	frame := encode(t, m)
	fits, tight := openwire.Limits{MaxFrameSize: len(frame) - 4}, openwire.Limits{MaxFrameSize: len(frame) - 5}
	assert.NoError(t, read(t, frame, fits))
	assert.ErrorIs(t, read(t, frame, tight), openwire.ErrLimit)
	assert.NoError(t, read(t, encode(t, &openwire.MessageDispatch{Message: m}), fits), "what can be sent can be delivered")

	out, err := (&openwire.Encoder{Limits: tight}).Append([]byte("earlier"), m)
	assert.ErrorIs(t, err, openwire.ErrLimit)
	assert.ErrorContains(t, err, "maxFrameSize")
	assert.Equal(t, "earlier", string(out))
}

func TestALengthAloneTakesNoMemory(t *testing.T) {
	for size, want := range map[uint32]error{
		openwire.DefaultMaxFrameSize:     io.ErrUnexpectedEOF,
		openwire.DefaultMaxFrameSize + 1: openwire.ErrLimit,
		1 << 31:                          openwire.ErrMalformed,
		0:                                openwire.ErrMalformed,
	} {
		assert.ErrorIs(t, read(t, frameStart(size, openwire.TypeTextMessage), openwire.Limits{}), want, "a length of %d", size)
	}
	const most, oneEntry = "\x7f\xff\xff\xff", "\x00\x00\x00\x01\x00\x01k"
	for name, data := range map[string]string{
		"map": most, "bytes": oneEntry + "\x0a" + most, "list": oneEntry + "\x0c" + most, "string": oneEntry + "\x0d" + most,
	} {
		assert.ErrorIs(t, cheaply(t, func() error {
			_, err := openwire.DecodeMap([]byte(data), openwire.Limits{})
			return err
		}), openwire.ErrMalformed, name)
	}
}

func TestNestingIsLimited(t *testing.T) {
	roomy := openwire.Limits{MaxNesting: 1000}
	for depth, want := range map[int]error{openwire.DefaultMaxNesting: nil, openwire.DefaultMaxNesting + 1: openwire.ErrLimit} {
		var value any
		var object openwire.Object = openwire.BrokerID("innermost")
		for range depth - 1 {
			value, object = []any{value}, &openwire.DataResponse{Data: object}
		}
		m := map[string]any{"k": value}
		_, err := openwire.AppendMap(nil, m, openwire.Limits{})
		assert.ErrorIs(t, err, want)
		data, err := openwire.AppendMap(nil, m, roomy)
		require.NoError(t, err)
		_, err = openwire.DecodeMap(data, openwire.Limits{})
		assert.ErrorIs(t, err, want)

		frame, err := (&openwire.Encoder{Limits: roomy}).Append(nil, &openwire.DataResponse{Data: object})
		require.NoError(t, err)
		assert.ErrorIs(t, read(t, frame, openwire.Limits{}), want)
	}

	cycle := map[string]any{}
	cycle["self"] = cycle
	_, err := openwire.AppendMap(nil, cycle, openwire.Limits{})
	assert.ErrorIs(t, err, openwire.ErrLimit)
}

func TestInflationIsLimited(t *testing.T) {
	const size = 2 << 20
	for _, kind := range []jms.BodyKind{jms.BytesBody, jms.ObjectBody} { // only the first states its size
		var m openwire.Message
		require.NoError(t, m.SetBody(&jms.Body{Kind: kind, Bytes: make([]byte, size)}, true, nil, openwire.Limits{}))
		body, err := m.Body(openwire.Limits{MaxInflatedSize: size})
		require.NoError(t, err)
		assert.Len(t, body.Bytes, size)
		assert.ErrorIs(t, cheaply(t, func() error {
			_, err := m.Body(openwire.Limits{MaxInflatedSize: size - 1})
			return err
		}), openwire.ErrLimit)

		m.Content = m.Content[:len(m.Content)/2]
		_, err = m.Body(openwire.Limits{})
		assert.ErrorIs(t, err, openwire.ErrMalformed)
	}
}

func TestADamagedChecksumIsNoticed(t *testing.T) {
	var m openwire.Message
	require.NoError(t, m.SetBody(&jms.Body{Kind: jms.TextBody, Text: "hello"}, true, nil, openwire.Limits{}))
	m.Content[len(m.Content)-1]++
	for _, limits := range []openwire.Limits{{}, {MaxInflatedSize: 100}} {
		_, err := m.Body(limits)
		assert.ErrorIs(t, err, openwire.ErrMalformed)
	}
}

func TestAHeaderFitsSixteenBits(t *testing.T) {
	_, err := new(openwire.Encoder).Append(nil, &openwire.Message{CorrelationID: strings.Repeat("x", 1<<16)})
	assert.ErrorIs(t, err, openwire.ErrLimit)
}

func TestEveryCutFrameIsMalformed(t *testing.T) {
	for _, frame := range recording(t) {
		for end := 5; end < len(frame); end++ {
			cut := append(frameStart(uint32(end-4), openwire.Type(frame[4])), frame[5:end]...)
			_, err := openwire.Decode(cut, openwire.Limits{})
			require.ErrorIs(t, err, openwire.ErrMalformed)
		}
	}
}
