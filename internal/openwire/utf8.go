package openwire

import (
	"encoding/binary"
	"errors"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// Java's modified UTF-8 differs from the standard in two ways: NUL takes two bytes, and a character
// above U+FFFF is written as its two UTF-16 surrogates, of three bytes each.

var errInvalidUTF8 = errors.New("a string is not valid UTF-8: send binary data as bytes")

// view returns b as a string without copying it. b must not change while the string is in use.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) } //nolint:gosec // see above

// plainPrefix counts the leading bytes of s that are ASCII and not NUL.
func plainPrefix(s string) int {
	b := unsafe.Slice(unsafe.StringData(s), len(s)) //nolint:gosec // only read
	i := 0
	for len(b)-i >= 16 && plain16(b[i:]) {
		i += 16
	}
	if len(b)-i < 16 && len(b) >= 16 && plain16(b[len(b)-16:]) {
		return len(b)
	}
	for i < len(b) && b[i]-1 < 0x7f {
		i++
	}
	return i
}

func plain16(b []byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	v, w := binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[8:])
	return (v|(v-ones)|w|(w-ones))&highs == 0
}

// appendModified appends s as modified UTF-8, and reports whether s was valid UTF-8.
func appendModified(buf []byte, s string) ([]byte, bool) {
	copied := 0
	for i := plainPrefix(s); i < len(s); i += plainPrefix(s[i:]) {
		r, size := utf8.DecodeRuneInString(s[i:])
		switch {
		case r == 0:
			buf = append(append(buf, s[copied:i]...), 0xc0, 0x80)
			copied = i + size
		case size == 1:
			return buf, false
		case size == 4:
			high, low := utf16.EncodeRune(r)
			buf = appendSurrogate(appendSurrogate(append(buf, s[copied:i]...), high), low)
			copied = i + size
		}
		i += size
	}
	return append(buf, s[copied:]...), true
}

func appendSurrogate(buf []byte, r rune) []byte {
	return append(buf, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
}

// surrogate returns the UTF-16 surrogate that b starts with, or 0.
func surrogate(b []byte) rune {
	if len(b) < 3 || b[0] != 0xed || b[1]&0xe0 != 0xa0 || b[2]&0xc0 != 0x80 {
		return 0
	}
	return 0xd000 | rune(b[1]&0x3f)<<6 | rune(b[2]&0x3f)
}

// decodeString reads modified or standard UTF-8, since peers write both. Half a surrogate pair
// becomes U+FFFD. So does a byte that fits neither form, and then ok is false. With share set, the
// result may use b's memory.
func decodeString(b []byte, share bool) (s string, ok bool) {
	if utf8.Valid(b) {
		if share {
			return view(b), true
		}
		return string(b), true
	}
	out := make([]byte, 0, len(b))
	ok = true
	for len(b) > 0 {
		r, size := utf8.DecodeRune(b)
		if r == utf8.RuneError && size == 1 {
			switch high := surrogate(b); {
			case len(b) > 1 && b[0] == 0xc0 && b[1] == 0x80:
				r, size = 0, 2
			case high == 0:
				ok = false
			default:
				if r, size = utf16.DecodeRune(high, surrogate(b[3:])), 6; r == utf8.RuneError {
					size = 3
				}
			}
		}
		out, b = utf8.AppendRune(out, r), b[size:]
	}
	return view(out), ok
}
