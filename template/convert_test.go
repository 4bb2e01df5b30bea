package template_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/template"
)

type Refund struct {
	Cents int `json:"cents"`
}

func (r *Refund) String() string { return fmt.Sprint(r.Cents, " cents") }

var typed = template.JSON{Types: map[string]any{"order": Order{}, "org.example.Order": Order{}, "refund": &Refund{}}}

func withType(t *testing.T, msg *jms.Message, id string) *jms.Message {
	t.Helper()
	require.NoError(t, msg.SetProperty("_type", id))
	return msg
}

func decode[T any](t *testing.T, c template.Converter, msg *jms.Message) T {
	t.Helper()
	v, err := template.Decode[T](c, msg)
	require.NoError(t, err)
	return v
}

func decodeErr[T any](c template.Converter, msg *jms.Message) error {
	_, err := template.Decode[T](c, msg)
	return err
}

func TestJSONWritesTypeIDs(t *testing.T) {
	msg, err := template.Encode(typed, &Order{1, "tea"})
	require.NoError(t, err)
	assert.Equal(t, "order", property(msg, "_type"))
	assert.Equal(t, jms.TextBody, msg.Kind())
	assert.JSONEq(t, `{"id":1,"item":"tea"}`, decode[string](t, nil, msg))

	msg, err = template.Encode(template.JSON{Types: typed.Types, TypeProperty: "kind", Bytes: true}, Refund{5})
	require.NoError(t, err)
	assert.Equal(t, "refund", property(msg, "kind"))
	assert.Equal(t, jms.BytesBody, msg.Kind())

	_, err = template.Encode(typed, struct{}{})
	assert.ErrorContains(t, err, "no type id")
}

func TestJSONReadsTypeIDs(t *testing.T) {
	order := func(id string) *jms.Message { return withType(t, jms.NewBytesMessage([]byte(`{"id":1}`)), id) }
	refund := withType(t, jms.NewTextMessage(`{"cents":5}`), "refund")

	assert.Equal(t, Order{ID: 1}, decode[any](t, typed, order("org.example.Order")))
	assert.Equal(t, &Refund{5}, decode[fmt.Stringer](t, typed, refund))
	assert.Equal(t, Refund{5}, decode[Refund](t, typed, refund))
	assert.Equal(t, Order{ID: 1}, decode[Order](t, typed, order("unheard.Of")), "a concrete target needs no id")
	assert.Equal(t, map[string]any{"id": 1.0}, decode[map[string]any](t, typed, order("order")))

	assert.ErrorContains(t, decodeErr[Order](typed, refund), `type id "refund" stands for *template_test.Refund`)
	assert.ErrorContains(t, decodeErr[fmt.Stringer](typed, order("order")), `type id "order" stands for`)
	assert.ErrorContains(t, decodeErr[any](typed, order("unheard.Of")), `"unheard.Of" is not among`)
}

func TestDecodeAcrossKindsOfBody(t *testing.T) {
	assert.Equal(t, "é", decode[string](t, nil, jms.NewBytesMessage([]byte("é"))))
	assert.Equal(t, []byte("é"), decode[[]byte](t, nil, jms.NewTextMessage("é")))
	assert.Empty(t, decode[string](t, nil, jms.NewEmptyMessage()))
	assert.Equal(t, Order{3, "tea"}, decode[Order](t, nil, jms.NewMapMessage(map[string]any{"id": int32(3), "item": "tea"})))

	latin1 := jms.NewBytesMessage([]byte("{\"item\":\"caf\xe9\"}"))
	assert.ErrorContains(t, decodeErr[string](nil, latin1), "UTF-8")
	assert.ErrorContains(t, decodeErr[Order](nil, latin1), "UTF-8")
	assert.ErrorContains(t, decodeErr[[]byte](nil, jms.NewObjectMessage([]byte{0xac})), "object message")
}

func TestDecodedBytesAreACopy(t *testing.T) {
	msg := jms.NewBytesMessage([]byte("abc"))
	decode[[]byte](t, nil, msg)[0] = 'x'
	assert.Equal(t, "abc", decode[string](t, nil, msg))
}
