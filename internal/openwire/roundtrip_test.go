package openwire_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
)

func randomText(r *rand.Rand) string {
	pieces := []string{"a", "sixteen letters.", "\x00", "\x7f", "é", "€", "\ufffd", "😀"}
	var s strings.Builder
	for range 1 + r.IntN(6) {
		s.WriteString(pieces[r.IntN(len(pieces))])
	}
	return s.String()
}

// fill sets every field under v, so that one which a layout leaves out does not come back.
func fill(r *rand.Rand, v reflect.Value) {
	switch p := v.Addr().Interface().(type) {
	case *openwire.Destination:
		*p = openwire.Destination{Type: openwire.TypeQueue + openwire.Type(r.IntN(4)), Name: randomText(r)}
	case *openwire.TransactionID:
		*p = openwire.TransactionID{ConnectionID: "ID:c", Value: r.Int64()}
		if r.IntN(2) == 0 {
			*p = openwire.TransactionID{XA: true, FormatID: r.Int32(), GlobalID: "\xff\x00", BranchQualifier: "\x01"}
		}
	case *openwire.Object:
		objects := []openwire.Object{
			openwire.SessionID{ConnectionID: "ID:c", Value: 1},
			openwire.BrokerID("ID:b"),
			openwire.NetworkBridgeFilter{NetworkBrokerID: "ID:b", MessageTTL: 2, ConsumerTTL: 3},
			openwire.Destination{Type: openwire.TypeTopic, Name: "t"},
			&openwire.ControlCommand{Command: "c"},
		}
		*p = objects[r.IntN(len(objects))]
	case *openwire.Type: // a message's Kind
		*p = openwire.TypeBlobMessage
	case **openwire.Throwable:
		*p = &openwire.Throwable{
			Class: "Outer", Message: randomText(r), Cause: &openwire.Throwable{Class: "Inner"},
			Stack: []openwire.StackFrame{{Class: "C", Method: "m", File: "C.java", Line: r.Int32()}},
		}
	default:
		fillByKind(r, v)
	}
}

func fillByKind(r *rand.Rand, v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(r.IntN(2) == 0)
	case reflect.Uint8:
		v.SetUint(r.Uint64N(256))
	case reflect.String:
		v.SetString(randomText(r))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(r, v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(r, v.Index(0))
		fill(r, v.Index(1))
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(r, field)
		}
	default:
		v.SetInt(int64(r.Uint64()) >> (64 - v.Type().Bits() + r.IntN(v.Type().Bits())))
	}
}

// agreed returns the format of two sides that both offer f.
func agreed(tb testing.TB, f openwire.WireFormat) openwire.WireFormat {
	tb.Helper()
	info, err := f.Info()
	require.NoError(tb, err)
	f, err = f.Merge(info)
	require.NoError(tb, err)
	return f
}

func TestEveryFieldOfEveryCommandComesBack(t *testing.T) {
	for name, f := range map[string]openwire.WireFormat{
		"loose": {}, "loose with the cache": {CacheEnabled: true},
		"tight": {TightEncodingEnabled: true}, "tight with the cache": {TightEncodingEnabled: true, CacheEnabled: true},
	} {
		f.StackTraceEnabled = true
		t.Run(name, func(t *testing.T) { everyFieldComesBack(t, agreed(t, f)) })
	}
}

func everyFieldComesBack(t *testing.T, f openwire.WireFormat) {
	r := rand.New(rand.NewPCG(1, 2))
	var stream bytes.Buffer
	encoder, reader := new(openwire.Encoder), openwire.NewReader(&stream, openwire.Limits{})
	reader.Reuse = true
	encoder.Agree(f)
	reader.Agree(f)
	comesBack := func(cmd openwire.Command) {
		frame, err := encoder.Append(nil, cmd)
		require.NoError(t, err)
		stream.Write(frame)
		got, err := reader.Read()
		require.NoError(t, err)
		require.Equal(t, cmd, got)
	}
	for _, blank := range []openwire.Command{
		&openwire.BrokerInfo{}, &openwire.ConnectionInfo{}, &openwire.SessionInfo{}, &openwire.ConsumerInfo{},
		&openwire.ProducerInfo{}, &openwire.TransactionInfo{}, &openwire.DestinationInfo{},
		&openwire.RemoveSubscriptionInfo{}, &openwire.KeepAliveInfo{}, &openwire.ShutdownInfo{}, &openwire.RemoveInfo{},
		&openwire.ControlCommand{}, &openwire.FlushCommand{}, &openwire.ConnectionError{}, &openwire.ConsumerControl{},
		&openwire.ConnectionControl{}, &openwire.ProducerAck{}, &openwire.MessagePull{}, &openwire.MessageAck{},
		&openwire.MessageDispatch{Message: &openwire.Message{Kind: openwire.TypeMessage}},
		&openwire.Message{Kind: openwire.TypeTextMessage}, &openwire.Response{}, &openwire.ExceptionResponse{},
		&openwire.DataResponse{}, &openwire.DataArrayResponse{}, &openwire.IntegerResponse{},
	} {
		for range 20 {
			full := reflect.New(reflect.TypeOf(blank).Elem())
			fill(r, full.Elem())
			comesBack(full.Interface().(openwire.Command))
			comesBack(full.Interface().(openwire.Command)) // now from the cache
			comesBack(blank)                               // a struct that is reused keeps nothing of the last frame
		}
	}
}

func TestAFrameThatIsNotSentLeavesNothingInTheCache(t *testing.T) {
	f := agreed(t, openwire.WireFormat{CacheEnabled: true})
	to := func(queue string, size int) *openwire.Message {
		return &openwire.Message{Kind: openwire.TypeBytesMessage, Destination: openwire.Destination{Type: openwire.TypeQueue, Name: queue}, Content: make([]byte, size)}
	}
	encoder := openwire.Encoder{Limits: openwire.Limits{MaxFrameSize: 1000}}
	encoder.Agree(f)
	stream, _ := encoder.Append(nil, to("first", 1))
	_, err := encoder.Append(stream, to("too large", 1000))
	require.ErrorIs(t, err, openwire.ErrLimit)
	stream, _ = encoder.Append(stream, to("too large", 1))
	_, _ = encoder.Append(nil, to("retracted", 1))
	encoder.Retract()
	stream, _ = encoder.Append(stream, to("retracted", 1))

	reader := openwire.NewReader(bytes.NewReader(stream), openwire.Limits{})
	reader.Agree(f)
	for _, queue := range []string{"first", "too large", "retracted"} {
		got, err := reader.Read()
		require.NoError(t, err)
		assert.Equal(t, to(queue, 1), got)
	}
}

func TestTightFramesHoldManyBooleans(t *testing.T) {
	f := agreed(t, openwire.WireFormat{TightEncodingEnabled: true, StackTraceEnabled: true})
	var stream bytes.Buffer
	encoder, reader := new(openwire.Encoder), openwire.NewReader(&stream, openwire.Limits{})
	encoder.Agree(f)
	reader.Agree(f)
	for _, depth := range []int{1, 100, 1000, 100, 1} { // each takes another form of length than the last
		cmd := &openwire.ConnectionError{Exception: &openwire.Throwable{
			Class: "E", Stack: slices.Repeat([]openwire.StackFrame{{Class: "C", Method: "m", File: "ü"}}, depth),
		}}
		frame, err := encoder.Append(nil, cmd)
		require.NoError(t, err)
		stream.Write(frame)
		got, err := reader.Read()
		require.NoError(t, err)
		assert.Equal(t, cmd, got)
	}
}

func TestEveryBodyComesBack(t *testing.T) {
	long := strings.Repeat(recordedText, 6000)
	values := []any{
		nil, true, int8(math.MinInt8), jms.Char(0xffff), int16(math.MinInt16), int32(math.MinInt32), int64(math.MinInt64),
		float32(math.MaxFloat32), math.Inf(-1), "", recordedText, strings.Repeat("\x00", 8190), strings.Repeat("x", 8191), long,
		[]byte{},
		[]byte{0xff},
	}
	for _, body := range []jms.Body{
		{Kind: jms.NoBody},
		{Kind: jms.TextBody},
		{Kind: jms.TextBody, Text: long},
		{Kind: jms.BytesBody},
		{Kind: jms.BytesBody, Bytes: []byte(long)},
		{Kind: jms.ObjectBody, Bytes: []byte{0xac, 0xed}},
		{Kind: jms.StreamBody, Stream: values},
		{Kind: jms.MapBody, Map: map[string]any{recordedText: long, "list": values, "map": map[string]any{"list": values}}},
	} {
		for _, compress := range []bool{false, true} {
			var sent openwire.Message
			require.NoError(t, sent.SetBody(&body, compress, nil, openwire.Limits{}))
			cmd, err := openwire.NewReader(bytes.NewReader(encode(t, &sent)), openwire.Limits{}).Read()
			require.NoError(t, err)
			got, err := cmd.(*openwire.Message).Body(openwire.Limits{MaxInflatedSize: 8 * len(long)})
			require.NoError(t, err)
			assert.True(t, reflect.DeepEqual(body, got), "%v body, compressed: %v", body.Kind, compress)
		}
	}
}

func TestWhatJavaCannotHoldIsRefused(t *testing.T) {
	for says, body := range map[string]jms.Body{
		"not valid UTF-8":        {Kind: jms.TextBody, Text: "caf\xe9"},
		`"name": a string is no`: {Kind: jms.MapBody, Map: map[string]any{"name": "caf\xe9"}},
		"uint64 has no JMS form": {Kind: jms.MapBody, Map: map[string]any{"n": uint64(1)}},
		"a stream cannot hold":   {Kind: jms.StreamBody, Stream: []any{[]any{}}},
	} {
		assert.ErrorContains(t, new(openwire.Message).SetBody(&body, false, nil, openwire.Limits{}), says)
	}
}

func TestWireFormatsMergeToTheStricter(t *testing.T) {
	ours := openwire.WireFormat{StackTraceEnabled: true, MaxFrameSize: 1000, MaxInactivityDuration: time.Second}
	theirs, err := openwire.WireFormat{MaxFrameSize: 500, MaxInactivityDuration: time.Minute, ProviderName: "peer"}.Info()
	require.NoError(t, err)
	agreed, err := ours.Merge(theirs)
	require.NoError(t, err)
	assert.Equal(t, openwire.WireFormat{MaxFrameSize: 500, MaxInactivityDuration: time.Second, ProviderName: "peer"}, agreed)

	theirs.Version = openwire.Version - 1
	_, err = ours.Merge(theirs)
	assert.ErrorIs(t, err, openwire.ErrVersion)
}
