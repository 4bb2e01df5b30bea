package amqp

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	amqp091 "github.com/rabbitmq/amqp091-go"
)

// A table past the library's limits, of 32 levels and 8,192 entries, ends the connection of whoever
// receives it. These leave room for the broker's headers and ours.
const (
	maxTableDepth   = 16
	maxTableEntries = 4096
)

// toField converts a value for a field table, and reports false if it would not arrive as it is.
func toField(value any, depth int) (any, bool) {
	switch v := value.(type) {
	case nil, bool, int8, int16, int32, int64, string, []byte:
		return value, true
	case int:
		return int64(v), true
	case time.Duration:
		return millis(v), true
	case float32:
		return value, finite(float64(v))
	case float64:
		return value, finite(v)
	case []any:
		list, ok := make([]any, len(v)), depth < maxTableDepth && len(v) <= maxTableEntries
		for i := 0; ok && i < len(v); i++ {
			list[i], ok = toField(v[i], depth+1)
		}
		return list, ok
	case map[string]any:
		if depth >= maxTableDepth || len(v) > maxTableEntries {
			return nil, false
		}
		table := make(amqp091.Table, len(v))
		for name, entry := range v {
			field, ok := toField(entry, depth+1)
			if !ok || len(name) > maxName {
				return nil, false
			}
			table[name] = field
		}
		return table, true
	default:
		return nil, false
	}
}

// finite reports whether Erlang has such a number.
func finite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

// millis rounds up, so that no wait is cut short.
func millis(d time.Duration) int64 {
	ms := d.Milliseconds()
	if d%time.Millisecond > 0 {
		ms++
	}
	return ms
}

// fromField converts a field to the nearest JMS type. A time becomes milliseconds since 1970.
func fromField(field any) any {
	switch v := field.(type) {
	case uint8:
		return int16(v)
	case uint16:
		return int32(v)
	case uint32:
		return int64(v)
	case amqp091.Decimal:
		return float64(v.Value) / math.Pow10(int(v.Scale))
	case time.Time:
		return v.UnixMilli()
	case string:
		if !utf8.ValidString(v) {
			return []byte(v)
		}
	case []any:
		list := make([]any, len(v))
		for i, entry := range v {
			list[i] = fromField(entry)
		}
		return list
	case amqp091.Table:
		return fromTable(v, make(map[string]any, len(v)))
	}
	return field
}

func fromTable(table amqp091.Table, into map[string]any) map[string]any {
	for name, field := range table {
		into[strings.ToValidUTF8(name, "\uFFFD")] = fromField(field)
	}
	return into
}

// checkFits refuses a table that may not fit in one frame, since the broker would close the
// connection. It leaves room for the frame's other fields, and for the headers of dead-lettering.
func checkFits(what string, table amqp091.Table, frameSize int) error {
	const defaultFrameSize, room = 128 << 10, 8 << 10
	frameSize = cmp.Or(frameSize, defaultFrameSize)
	if size, limit := fieldSize(table), max(frameSize-room, frameSize/2); size > limit {
		return fmt.Errorf("the %s take %d bytes, and the limit is %d, from RabbitMQ's frame_max", what, size, limit)
	}
	return nil
}

// fieldSize returns no less than the bytes that a field takes.
func fieldSize(field any) int {
	size := 5
	switch v := field.(type) {
	case string:
		size += len(v)
	case []byte:
		size += len(v)
	case []any:
		for _, entry := range v {
			size += fieldSize(entry)
		}
	case amqp091.Table:
		for name, entry := range v {
			size += 1 + len(name) + fieldSize(entry)
		}
	default:
		size += 4
	}
	return size
}
