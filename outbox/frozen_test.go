package outbox_test

import (
	"context"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/outbox"
	"github.com/gojms/gojms/template"
	"github.com/gojms/gojms/txmanager"
)

var (
	frozenQueue = jms.Queue("out")
	everyType   = map[string]any{
		"null": nil, "bool": true, "byte": int8(-1), "char": jms.Char(0xD800), "short": int16(-2), "int": int32(math.MinInt32),
		"long": int64(math.MaxInt64), "float": float32(0.1), "double": math.Inf(-1), "string": "a\x00é😀", "bytes": []byte{0, 255},
		"list": []any{int8(1), "a\x00é😀"}, "map": map[string]any{"é😀": []any{}},
	}
	// frozenMessages are the first rows of testdata/format1.sql.
	frozenMessages = []jms.Envelope{
		{ID: "ID:none"},
		{ID: "ID:text", Body: jms.Body{Kind: jms.TextBody, Text: "a\x00é😀"}},
		{ID: "ID:long", Body: jms.Body{Kind: jms.TextBody, Text: strings.Repeat("x", 70000)}},
		{ID: "ID:bytes", Body: jms.Body{Kind: jms.BytesBody, Bytes: []byte{0, 255}}},
		{ID: "ID:map", Body: jms.Body{Kind: jms.MapBody, Map: everyType}},
		{ID: "ID:stream", Body: jms.Body{Kind: jms.StreamBody, Stream: []any{
			nil, true, int8(1), jms.Char('c'), int16(2), int32(3), int64(4), float32(5), 6.0, "é😀", []byte{7},
		}}},
		{ID: "ID:object", Body: jms.Body{Kind: jms.ObjectBody, Bytes: []byte{0xAC, 0xED, 0, 5, 0x70}}},
		{ID: "ID:properties", Properties: everyType},
		{
			ID: "ID:headers", Persistent: true, Priority: 9, ReplyTo: jms.Topic("r"), OriginalDestination: jms.Queue("o"),
			CorrelationID: "c", Type: "t", GroupID: "g", GroupSequence: -1, Expiration: time.UnixMilli(4102444800000),
		},
	}
)

func TestATableOfTheFirstFormatIsRelayed(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	dump, err := os.ReadFile("testdata/format1.sql")
	require.NoError(t, err)
	db, broker := sqlite(t), mqtest.Start(t)
	_, err = db.ExecContext(ctx, string(dump))
	require.NoError(t, err)
	conn, err := gojms.Connect(ctx, broker.URL())
	require.NoError(t, err)
	defer conn.Close(ctx)
	tpl := template.New(conn)
	box, err := outbox.New(ctx, txmanager.New(conn, txmanager.WithDB(db)), tpl)
	require.NoError(t, err)
	require.NoError(t, box.Drain(ctx))

	relayed := broker.Peek(frozenQueue, -1)
	require.Len(t, relayed, len(frozenMessages))
	for i, want := range frozenMessages {
		got, err := relayed[i].Envelope()
		require.NoError(t, err)
		got.Destination, got.Timestamp, got.Sequence = jms.Destination{}, time.Time{}, 0
		if len(got.Properties) == 0 {
			got.Properties = nil
		}
		assert.Equal(t, want, got)
	}
	assert.Equal(t, []int{1, 1}, []int{broker.Depth(jms.Queue("a")), broker.Depth(jms.Queue("b"))}, "the composite")

	jobs, err := tpl.Jobs(ctx)
	require.NoError(t, err)
	schedules := map[jms.Destination]jms.Schedule{}
	for _, job := range jobs {
		schedules[job.Destination] = job.Schedule
	}
	assert.Equal(t, map[jms.Destination]jms.Schedule{
		jms.Queue("later"):  {Delay: time.Hour, Period: time.Minute, Repeat: 3},
		jms.Topic("yearly"): {Cron: "0 0 1 7 *"},
	}, schedules)

	failures, err := box.Failures(ctx, 10)
	require.NoError(t, err)
	assert.Equal(t, []outbox.Failure{{ID: "ID:parked", Destination: "queue://out", Cause: "refused", Attempts: 7, Parked: true}}, failures)
}
