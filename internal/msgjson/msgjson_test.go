package msgjson_test

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/msgjson"
	"github.com/gojms/gojms/jms"
)

func TestEveryTypeSurvivesAToolThatReadsNumbersAsDoubles(t *testing.T) {
	values := map[string]any{
		"nil": nil, "bool": true, "byte": int8(-128), "short": int16(2), "int": int32(3), "long": int64(4),
		"huge": int64(math.MinInt64 + 1), "float": float32(0.1), "double": 0.1, "whole": 2.0, "tiny": 1e-300,
		"infinite": math.Inf(-1), "char": jms.Char('é'), "half": jms.Char(0xd800), "text": "<\n\x1b\u009b\u202e😀>",
		"bytes": []byte{0, 255}, "list": []any{int8(1), []any{}}, "map": map[string]any{"int": int64(5)},
	}
	for _, body := range []jms.Body{
		{},
		{Kind: jms.TextBody},
		{Kind: jms.BytesBody, Bytes: []byte{}},
		{Kind: jms.ObjectBody, Bytes: []byte{0xac, 0xed}},
		{Kind: jms.MapBody, Map: values},
		{Kind: jms.StreamBody, Stream: []any{nil, int16(1), "a"}},
	} {
		want := jms.Envelope{
			ID: "ID:1", CorrelationID: "c", Type: "t", GroupID: "g", GroupSequence: -1, ReplyTo: jms.Topic("r"),
			OriginalDestination: jms.Queue("o"), Expiration: time.UnixMilli(1_900_000_000_123).UTC(), Properties: values, Body: body,
		}
		line, err := msgjson.Marshal(jms.NewMessage(want))
		require.NoError(t, err)
		assert.False(t, bytes.ContainsFunc(line, msgjson.IsControl), "%q", line)

		var loose any
		require.NoError(t, json.Unmarshal(line, &loose))
		line, err = json.Marshal(loose)
		require.NoError(t, err)
		m, err := msgjson.Unmarshal(line)
		require.NoError(t, err)
		got, err := m.Envelope()
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestFieldsThatAreLeftOutHaveTheirDefaults(t *testing.T) {
	m, err := msgjson.Unmarshal([]byte(`{"body":"hi","properties":{"n":1,"x":{"float":"NaN"}}}`))
	require.NoError(t, err)
	line, err := msgjson.Marshal(m)
	require.NoError(t, err)
	assert.JSONEq(t, `{"persistent":true,"priority":4,"deliveryCount":1,"properties":{"n":1,"x":{"float":"NaN"}},"kind":"text","body":"hi"}`, string(line))
}

func TestTheLargestExpirationCanBeWritten(t *testing.T) {
	line, err := msgjson.Marshal(jms.NewMessage(jms.Envelope{Expiration: time.UnixMilli(math.MaxInt64)}))
	require.NoError(t, err)
	assert.Contains(t, string(line), `"expiration":"9999-`)
}

var faults = map[string]string{
	`{`:                             "on one line",
	`{"order":1}`:                   `unknown field "order"`,
	`{"id":"7"}`:                    `neither "body" nor "kind"`,
	`{"body":{"a":1}}`:              `does not fit kind "text"`,
	`{"kind":"blob"}`:               `kind "blob"`,
	`{"kind":"bytes","body":"*"}`:   "base64",
	`{"body":"","priority":10}`:     "priority 10",
	`{"body":"","replyTo":"x://y"}`: "replyTo",
	`{"body":"","properties":{"p":{"byte":128}}}`:       `property "p": "128" does not fit the type byte`,
	`{"body":"","properties":{"p":{"int":1,"long":2}}}`: "typed value",
	`{"body":"","expiration":"2030-01-31 09:30"}`:       `"2030-01-31 09:30" is not in RFC 3339`,
	`{"body":""} {"body":""}`:                           "line of its own",
	"{\"body\":\"\xff\"}":                               "UTF-8",
}

func TestAFaultIsNamed(t *testing.T) {
	for line, want := range faults {
		_, err := msgjson.Unmarshal([]byte(line))
		assert.ErrorContains(t, err, want, line)
	}
}

func FuzzWhatIsReadCanBeWrittenAndReadAgain(f *testing.F) {
	f.Add([]byte(`{"kind":"map","body":{"a":[1,2.5,{"char":"U+D800"},{"map":{"b":{"float":1}}}]},"expiration":"2030-01-01T00:00:00Z"}`))
	for line := range faults {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		m, err := msgjson.Unmarshal(line)
		if err != nil {
			return
		}
		first, err := msgjson.Marshal(m)
		require.NoError(t, err)
		m, err = msgjson.Unmarshal(first)
		require.NoError(t, err)
		second, err := msgjson.Marshal(m)
		require.NoError(t, err)
		require.Equal(t, string(first), string(second))
	})
}
