package openwire

import (
	"bytes"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/gojms/gojms/jms"
)

// The tags of primitive values.
const (
	tagNull byte = iota
	tagBool
	tagInt8
	tagChar
	tagInt16
	tagInt32
	tagInt64
	tagFloat64
	tagFloat32
	tagString
	tagBytes
	tagMap
	tagList
	tagLongString
)

// longString is the length from which a string takes tagLongString.
const longString = 8191

// AppendMap appends a primitive map, the form of message properties and map bodies. Its values are
// those listed at [jms.Body]. An empty map adds nothing, since it travels as null. With an error it
// returns buf as it was.
func AppendMap(buf []byte, m map[string]any, limits Limits) ([]byte, error) {
	if len(m) == 0 {
		return buf, nil
	}
	c := coder{buf: buf, maxDepth: limits.nesting()}
	if c.putMap(m, true); c.err != nil {
		return buf, c.err
	}
	return c.buf, nil
}

// DecodeMap reads a primitive map, which shares no memory with data. No data is a nil map.
func DecodeMap(data []byte, limits Limits) (map[string]any, error) {
	if len(data) == 0 {
		return nil, nil
	}
	c := coder{buf: data, decoding: true, maxDepth: limits.nesting()}
	m := c.getOutermostMap()
	if c.err != nil {
		return nil, c.err
	}
	return m, nil
}

// putMap writes a map. Java reads the strings of an outermost map as standard UTF-8, although it
// writes them as modified UTF-8, and reads all other strings as modified.
func (c *coder) putMap(m map[string]any, outermost bool) {
	if !c.enter() {
		return
	}
	c.put32(int32(len(m)))
	for key, v := range m {
		c.putShortString(key)
		if s, ok := v.(string); ok && outermost {
			c.putStandardString(s)
		} else {
			c.putValue(v)
		}
		if c.err != nil {
			if outermost {
				c.err = fmt.Errorf("%.100q: %w", key, c.err)
			}
			break
		}
	}
	c.depth--
}

func (c *coder) putStandardString(s string) {
	if !utf8.ValidString(s) {
		c.fail(errInvalidUTF8)
	}
	if len(s) < longString {
		c.put8(tagString)
		c.put16(uint16(len(s)))
	} else {
		c.put8(tagLongString)
		c.put32(int32(len(s)))
	}
	c.buf = append(c.buf, s...)
}

func (c *coder) putList(list []any) {
	if !c.enter() {
		return
	}
	c.put32(int32(len(list)))
	for i := 0; i < len(list) && c.err == nil; i++ {
		c.putValue(list[i])
	}
	c.depth--
}

func (c *coder) putValue(v any) {
	switch v := v.(type) {
	case nil:
		c.put8(tagNull)
	case bool:
		c.put8(tagBool)
		c.flag(v)
	case int8:
		c.put8(tagInt8)
		c.put8(byte(v))
	case jms.Char:
		c.put8(tagChar)
		c.put16(uint16(v))
	case int16:
		c.put8(tagInt16)
		c.put16(uint16(v))
	case int32:
		c.put8(tagInt32)
		c.put32(v)
	case int64:
		c.put8(tagInt64)
		c.put64(v)
	case float64:
		c.put8(tagFloat64)
		c.put64(int64(math.Float64bits(v)))
	case float32:
		c.put8(tagFloat32)
		c.put32(int32(math.Float32bits(v)))
	case string:
		if len(v) < longString {
			c.put8(tagString)
			c.putShortString(v)
		} else {
			c.put8(tagLongString)
			c.putLongString(v)
		}
	case []byte:
		c.put8(tagBytes)
		c.putBytes(v)
	case map[string]any:
		c.put8(tagMap)
		c.putMap(v, false)
	case []any:
		c.put8(tagList)
		c.putList(v)
	default:
		c.fail(fmt.Errorf("a value of type %T has no JMS form", v))
	}
}

// maxPresize is the most room that a count reserves before its elements have been seen.
const maxPresize = 64

// maxSharedMap is the largest map whose strings share one allocation. Any of them keeps it all alive.
const maxSharedMap = 2 << 10

func (c *coder) getOutermostMap() map[string]any {
	if len(c.buf) <= maxSharedMap {
		c.buf, c.shareText = bytes.Clone(c.buf), true
	}
	return c.getMap()
}

func (c *coder) getMap() map[string]any {
	n := int(c.get32())
	if n < 0 || !c.enter() {
		return nil
	}
	m := make(map[string]any, min(n, maxPresize, c.left()))
	for ; n > 0 && c.err == nil; n-- {
		key := c.getShortString()
		m[key] = c.getValue()
	}
	c.depth--
	return m
}

func (c *coder) getList() []any {
	n := int(c.get32())
	if n < 0 || !c.enter() {
		return nil
	}
	list := make([]any, 0, min(n, maxPresize, c.left()))
	for ; n > 0 && c.err == nil; n-- {
		list = append(list, c.getValue())
	}
	c.depth--
	return list
}

func (c *coder) getValue() any {
	switch tag := c.get8(); tag {
	case tagNull:
		return nil
	case tagBool:
		return c.get8() != 0
	case tagInt8:
		return int8(c.get8())
	case tagChar:
		return jms.Char(c.get16())
	case tagInt16:
		return int16(c.get16())
	case tagInt32:
		return c.get32()
	case tagInt64:
		return c.get64()
	case tagFloat64:
		return math.Float64frombits(uint64(c.get64()))
	case tagFloat32:
		return math.Float32frombits(uint32(c.get32()))
	case tagString:
		return c.getValueString(int(c.get16()))
	case tagLongString:
		return c.getValueString(int(c.get32()))
	case tagBytes:
		return c.getBytes()
	case tagMap:
		return c.getMap()
	case tagList:
		return c.getList()
	default:
		c.fail(malformed("a value has the unknown tag %d", tag))
		return nil
	}
}

// getValueString reads stray bytes as U+FFFD, as Java does, so that they do not cost the other values.
func (c *coder) getValueString(size int) string {
	s, _ := decodeString(c.take(size), c.shareText)
	return s
}
