package interop

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

// described is a message in the form that the Java peer reads and writes. Two messages are the
// same if their descriptions give the same JSON.
type described struct {
	ID            string           `json:"id,omitempty"`
	Kind          string           `json:"kind"`
	Body          typed            `json:"body"`
	Properties    map[string]typed `json:"properties"`
	CorrelationID string           `json:"correlationId,omitempty"`
	Type          string           `json:"type,omitempty"`
	ReplyTo       string           `json:"replyTo,omitempty"`
	GroupID       string           `json:"groupId,omitempty"`
	GroupSequence int32            `json:"groupSequence"`
	Persistent    bool             `json:"persistent"`
	Priority      int              `json:"priority"`
	TTL           int64            `json:"ttl"`
}

func describe(t *testing.T, m *jms.Message) described {
	t.Helper()
	e, err := m.Envelope()
	require.NoError(t, err)
	ttl := m.TTL()
	if !e.Expiration.IsZero() {
		ttl = e.Expiration.Sub(e.Timestamp)
	}
	body := map[jms.BodyKind]any{
		jms.TextBody: e.Body.Text, jms.BytesBody: e.Body.Bytes, jms.ObjectBody: e.Body.Bytes,
		jms.MapBody: e.Body.Map, jms.StreamBody: e.Body.Stream,
	}[m.Kind()]
	return described{
		ID: e.ID, Kind: m.Kind().String(), Body: typedValue(body), Properties: typedMap(e.Properties),
		CorrelationID: e.CorrelationID, Type: e.Type, ReplyTo: e.ReplyTo.String(),
		GroupID: e.GroupID, GroupSequence: e.GroupSequence,
		Persistent: e.Persistent, Priority: int(e.Priority), TTL: ttl.Milliseconds(),
	}
}

// typed is a value under the name of its Java type, as in {"short": 5}.
type typed map[string]json.RawMessage

func typedValue(v any) typed {
	var name string
	switch x := v.(type) {
	case nil:
		name, v = "null", true
	case bool:
		name = "boolean"
	case int8:
		name = "byte"
	case int16:
		name = "short"
	case jms.Char:
		name = "char"
	case int32:
		name = "int"
	case int64:
		name = "long"
	case float32:
		name, v = "float", int32(math.Float32bits(x))
	case float64:
		name, v = "double", int64(math.Float64bits(x))
	case string:
		name = "string"
	case []byte:
		name, v = "bytes", append([]byte{}, x...)
	case map[string]any:
		name, v = "map", typedMap(x)
	case []any:
		list := make([]typed, len(x))
		for i, element := range x {
			list[i] = typedValue(element)
		}
		name, v = "list", list
	}
	raw, _ := json.Marshal(v) // none of these types can fail
	return typed{name: raw}
}

func typedMap(m map[string]any) map[string]typed {
	out := make(map[string]typed, len(m))
	for name, v := range m {
		out[name] = typedValue(v)
	}
	return out
}

// requireSame compares all but the ids. Numbers are compared as text, so that no digit of a long is lost.
func requireSame(t *testing.T, want, got described) {
	t.Helper()
	require.Equal(t, canonical(t, want), canonical(t, got))
}

func canonical(t *testing.T, d described) (tree any) {
	t.Helper()
	d.ID = ""
	raw, err := json.Marshal(d)
	require.NoError(t, err)
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&tree))
	return tree
}
