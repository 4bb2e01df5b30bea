package openwire

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

// Tight encoding takes a frame's booleans out of its fields, and packs them in front, lowest bit first.
// More of them give the width of each long, and mark the strings that are plain ASCII. Its gain is that
// ActiveMQ then writes a frame straight to the socket, and not through a buffer of up to twice its size.

// maxTightString is the longest string that ActiveMQ writes in tight encoding.
const maxTightString = math.MaxInt16 - 1

// The first byte of the packed booleans is their length, if that is below shortBits, or else one of the others.
const shortBits, byteLength, wordLength = 64, 0xc0, 0x80

func (c *coder) getBit() bool {
	i := c.bit
	if c.bit++; i/8 < uint(len(c.bits)) {
		return c.bits[i/8]>>(i%8)&1 != 0
	}
	c.truncated()
	return false
}

func (c *coder) putBit(v bool) {
	i := c.bit
	if c.bit++; i%8 == 0 {
		c.bits = append(c.bits, 0)
	}
	if v {
		c.bits[i/8] |= 1 << (i % 8)
	}
}

// getBits reads the packed booleans at the start of a frame.
func (c *coder) getBits() {
	n := int(c.get8())
	switch n {
	case byteLength:
		n = int(c.get8())
	case wordLength:
		n = int(c.get16())
	}
	c.bits = c.take(n)
}

// putBits writes the packed booleans in place of c.buf[from:to], and returns how many bytes they take.
func (c *coder) putBits(from, to int) int {
	switch n := len(c.bits); {
	case n < shortBits:
		c.bits = slices.Insert(c.bits, 0, byte(n))
	case n <= math.MaxUint8:
		c.bits = slices.Insert(c.bits, 0, byteLength, byte(n))
	case n <= math.MaxInt16:
		c.bits = slices.Insert(c.bits, 0, wordLength, byte(n>>8), byte(n))
	default:
		c.fail(fmt.Errorf("a frame's %d booleans are %w of %d", 8*n, ErrLimit, 8*math.MaxInt16))
	}
	if len(c.bits) == to-from {
		copy(c.buf[from:], c.bits)
	} else {
		c.buf = slices.Replace(c.buf, from, to, c.bits...)
	}
	return len(c.bits)
}

func (c *coder) getTightLong() int64 {
	switch wide, more := c.getBit(), c.getBit(); {
	case wide && more:
		return c.get64()
	case wide:
		return int64(uint32(c.get32()))
	case more:
		return int64(c.get16())
	}
	return 0
}

func (c *coder) putTightLong(v int64) {
	size := tightSize(v)
	c.putBit(size >= 4)
	if c.putBit(size == 2 || size == 8); size > 0 {
		c.buf = appendLong(c.buf, v, size)
	}
}

// tightSize returns how many bytes v takes.
func tightSize(v int64) int {
	switch {
	case v == 0:
		return 0
	case uint64(v) <= math.MaxUint16:
		return 2
	case uint64(v) <= math.MaxUint32:
		return 4
	}
	return 8
}

// appendLong appends the last size bytes of v.
func appendLong(buf []byte, v int64, size int) []byte {
	return binary.BigEndian.AppendUint64(buf, uint64(v)<<(64-8*size))[:len(buf)+size]
}

// premarshalled moves the boolean that follows the type of some nested objects. No peer sets it.
func (c *coder) premarshalled(t Type) {
	if c.tight && (t.isMessage() || t == TypeWireFormatInfo) && c.flag(false) {
		c.fail(malformed("a nested %v is a frame of its own", t))
	}
}
