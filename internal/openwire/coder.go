package openwire

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
)

// coder moves fields between structs and bytes, in either direction, so that a layout is written
// once. When it encodes it only reads the fields; when it decodes it sets every one. After the first
// error it goes on harmlessly, and the caller checks err at the end.
type coder struct {
	// buf is what has been written, or what is being read. Reading moves pos, and writing appends in
	// place, so that neither stores a pointer for each field and slows the garbage collector.
	buf      []byte
	pos      int
	err      error
	decoding bool
	// share lets decoded byte slices point into buf, and shareText strings.
	share, shareText bool
	stackTraces      bool
	depth            int
	maxDepth         int
	// names holds recently decoded ids and destination names, by hash.
	names *[256]string
	// In tight encoding, bits holds the booleans and bit counts those that have been moved.
	tight bool
	bits  []byte
	bit   uint
	// cache is nil unless the marshal cache was agreed.
	cache *cache
	// spare, if not nil, takes the next dispatched message.
	spare *Message
	// trailer is how many bytes followed the content of the last message.
	trailer int
	// stencil, if not nil, is being cut from this frame.
	stencil *stencil
}

// maxSharedName is the longest string that is worth keeping in coder.names.
const maxSharedName = 256

var nameSeed = maphash.MakeSeed()

func (c *coder) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	if c.decoding {
		c.buf, c.pos = nil, 0
	}
}

// left returns the number of bytes that have not been read.
func (c *coder) left() int { return len(c.buf) - c.pos }

// truncated stays out of line, so that its callers need not.
//
//go:noinline
func (c *coder) truncated() { c.fail(errTruncated) }

var errTruncated = malformed("a field runs past the end")

// enter goes one level deeper, if the limit allows. The caller lowers c.depth again.
func (c *coder) enter() bool {
	if c.depth >= c.maxDepth {
		c.fail(fmt.Errorf("nesting is %w of %d levels", ErrLimit, c.maxDepth))
		return false
	}
	c.depth++
	return true
}

func (c *coder) take(n int) []byte {
	if n < 0 || n > c.left() {
		c.truncated()
		return nil
	}
	c.pos += n
	return c.buf[c.pos-n : c.pos : c.pos]
}

func (c *coder) get8() byte {
	if c.pos >= len(c.buf) {
		c.truncated()
		return 0
	}
	c.pos++
	return c.buf[c.pos-1]
}

func (c *coder) get16() uint16 {
	if b := c.buf[c.pos:]; len(b) >= 2 {
		c.pos += 2
		return binary.BigEndian.Uint16(b)
	}
	c.truncated()
	return 0
}

func (c *coder) get32() int32 {
	if b := c.buf[c.pos:]; len(b) >= 4 {
		c.pos += 4
		return int32(binary.BigEndian.Uint32(b))
	}
	c.truncated()
	return 0
}

func (c *coder) get64() int64 {
	if b := c.buf[c.pos:]; len(b) >= 8 {
		c.pos += 8
		return int64(binary.BigEndian.Uint64(b))
	}
	c.truncated()
	return 0
}

func (c *coder) put8(v byte)    { c.buf = append(c.buf, v) }
func (c *coder) put16(v uint16) { c.buf = append(c.buf, byte(v>>8), byte(v)) }
func (c *coder) put32(v int32)  { c.buf = append(c.buf, byte(v>>24), byte(v>>16), byte(v>>8), byte(v)) }

func (c *coder) put64(v int64) {
	c.buf = append(c.buf, byte(v>>56), byte(v>>48), byte(v>>40), byte(v>>32), byte(v>>24), byte(v>>16), byte(v>>8), byte(v))
}

// flag writes v, or ignores it and reads. It returns what is on the wire.
func (c *coder) flag(v bool) bool {
	switch {
	case c.tight && c.decoding:
		return c.getBit()
	case c.tight:
		c.putBit(v)
	case c.decoding:
		return c.get8() != 0
	case v:
		c.put8(1)
	default:
		c.put8(0)
	}
	return v
}

func (c *coder) bool(p *bool) {
	if v := c.flag(*p); c.decoding {
		*p = v
	}
}

func (c *coder) byte(p *byte) {
	if c.decoding {
		*p = c.get8()
	} else {
		c.put8(*p)
	}
}

func (c *coder) int8(p *int8) {
	if c.decoding {
		*p = int8(c.get8())
	} else {
		c.put8(byte(*p))
	}
}

func (c *coder) int32(p *int32) {
	if c.decoding {
		*p = c.get32()
	} else {
		c.put32(*p)
	}
}

func (c *coder) int64(p *int64) {
	start := c.offset()
	switch {
	case c.tight && c.decoding:
		*p = c.getTightLong()
	case c.tight:
		c.putTightLong(*p)
	case c.decoding:
		*p = c.get64()
	default:
		c.put64(*p)
	}
	if c.stencil != nil {
		c.cutOut(start, hole{long: p})
	}
}

func (c *coder) header(h *Header) {
	start := c.offset()
	if c.int32(&h.CommandID); c.stencil != nil {
		c.cutOut(start, hole{int: &h.CommandID})
	}
	c.bool(&h.ResponseRequired)
}

func (c *coder) putModified(s string) {
	if plainPrefix(s) == len(s) {
		c.buf = append(c.buf, s...)
		return
	}
	var ok bool
	if c.buf, ok = appendModified(c.buf, s); !ok {
		c.fail(errInvalidUTF8)
	}
}

// putShortString writes modified UTF-8 behind a 16-bit length.
func (c *coder) putShortString(s string) {
	c.put16(0)
	start := len(c.buf)
	c.putModified(s)
	size, limit := len(c.buf)-start, math.MaxUint16
	if c.tight {
		limit = maxTightString
		c.putBit(plainPrefix(s) == len(s))
	}
	if size > limit {
		c.fail(fmt.Errorf("a header or key of %d bytes is %w of %d bytes", size, ErrLimit, limit))
	}
	binary.BigEndian.PutUint16(c.buf[start-2:], uint16(size))
}

// putLongString writes modified UTF-8 behind a 32-bit length.
func (c *coder) putLongString(s string) {
	c.put32(0)
	start := len(c.buf)
	c.putModified(s)
	binary.BigEndian.PutUint32(c.buf[start-4:], uint32(len(c.buf)-start))
}

func (c *coder) text(b []byte, share bool) string {
	s, ok := decodeString(b, share)
	if !ok {
		c.fail(malformed("a string is not UTF-8"))
	}
	return s
}

func (c *coder) getShortString() string { return c.text(c.takeShortString(), c.shareText) }

func (c *coder) takeShortString() []byte {
	if c.tight {
		c.getBit() // ASCII reads like the rest
	}
	return c.take(int(c.get16()))
}

func (c *coder) string(p *string) { c.optionalString(p, *p != "") }

// optionalString is string for a field where Java may write "" in place of null.
func (c *coder) optionalString(p *string, present bool) {
	switch present = c.flag(present); {
	case c.decoding && present:
		*p = c.getShortString()
	case c.decoding && *p != "":
		*p = ""
	case present:
		c.putShortString(*p)
	}
}

// name is string for a value that is likely to come again, and is then not allocated again.
func (c *coder) name(p *string) {
	if !c.decoding || c.names == nil {
		c.string(p)
		return
	}
	if !c.flag(false) {
		*p = ""
		return
	}
	b := c.takeShortString()
	if *p == string(b) { // a struct that is being reused
		return
	}
	if len(b) > maxSharedName {
		*p = c.text(b, false)
		return
	}
	slot := &c.names[byte(maphash.Bytes(nameSeed, b))]
	if *slot != string(b) {
		*slot = c.text(b, false)
	}
	*p = *slot
}

func (c *coder) getBytes() []byte {
	b := c.take(int(c.get32()))
	if c.share {
		return b
	}
	return owned(b)
}

// owned returns a copy of b that is not nil, and has no room to spare.
func owned(b []byte) []byte {
	own := make([]byte, len(b))
	copy(own, b)
	return own
}

// trailerRoom is enough for the fields that usually follow a body, which then is not copied again.
const trailerRoom = 4 << 10

func (c *coder) putBytes(b []byte) { c.buf = appendBytes(c.buf, b) }

func appendBytes(buf, b []byte) []byte {
	if len(b) > trailerRoom {
		buf = slices.Grow(buf, len(b)+trailerRoom)
	}
	return append(binary.BigEndian.AppendUint32(buf, uint32(len(b))), b...)
}

func (c *coder) bytes(p *[]byte) {
	present := c.flag(*p != nil)
	start := c.offset()
	switch {
	case c.decoding && present:
		*p = c.getBytes()
	case c.decoding:
		*p = nil
	case present:
		c.putBytes(*p)
	}
	if c.stencil != nil {
		c.cutOut(start, hole{bytes: p})
	}
}

// binary is bytes for a field that must be comparable, and is never null.
func (c *coder) binary(p *string) {
	b := append([]byte{}, *p...)
	if c.bytes(&b); c.decoding {
		*p = string(b)
	}
}
