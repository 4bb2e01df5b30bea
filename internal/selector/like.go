package selector

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// like is a LIKE pattern, cut at each "%". The first segment is tied to the start of the text and
// the last to its end. Each of the others takes its earliest match, so nothing is tried twice.
type like []segment

// anyRune stands for "_" in a segment, and noEscape for a pattern without ESCAPE.
const (
	anyRune  rune = -1
	noEscape rune = -2
)

type segment struct {
	runes []rune
	// literal is the segment's text, if it has no "_".
	literal string
	// Otherwise wild has a bit for the position of each "_", and positions has those of each rune.
	wild      []uint64
	positions map[rune][]word
}

// word is one part of a sparse bit set.
type word struct {
	index int
	bits  uint64
}

func newLike(pattern string, escape rune) like {
	l := like{{}}
	for runes := []rune(pattern); len(runes) > 0; runes = runes[1:] {
		r := runes[0]
		switch {
		case r == escape && len(runes) > 1 && (runes[1] == '_' || runes[1] == '%' || runes[1] == escape):
			runes = runes[1:]
			r = runes[0]
		case r == '%':
			l = append(l, segment{})
			continue
		case r == '_':
			r = anyRune
		}
		last := &l[len(l)-1]
		last.runes = append(last.runes, r)
	}
	for i := 1; i < len(l)-1; i++ {
		l[i].prepareSearch()
	}
	return l
}

func (l like) apply(v value, _ Source) value {
	if v.void() {
		return v
	}
	return boolean(v.kind == kindString && l.matches(v.s))
}

func (l like) matches(text string) bool {
	text, ok := l[0].cutPrefix(text)
	if !ok || len(l) == 1 {
		return ok && text == ""
	}
	text, ok = l[len(l)-1].cutSuffix(text)
	for i := 1; ok && i < len(l)-1; i++ {
		text, ok = l[i].after(text)
	}
	return ok
}

func (s *segment) cutPrefix(text string) (string, bool) {
	for _, want := range s.runes {
		r, size := utf8.DecodeRuneInString(text)
		if size == 0 || want != anyRune && want != r {
			return "", false
		}
		text = text[size:]
	}
	return text, true
}

func (s *segment) cutSuffix(text string) (string, bool) {
	for _, want := range slices.Backward(s.runes) {
		r, size := utf8.DecodeLastRuneInString(text)
		if size == 0 || want != anyRune && want != r {
			return "", false
		}
		text = text[:len(text)-size]
	}
	return text, true
}

func (s *segment) prepareSearch() {
	if !slices.Contains(s.runes, anyRune) {
		s.literal = string(s.runes)
		return
	}
	s.wild = make([]uint64, (len(s.runes)+63)/64)
	s.positions = map[rune][]word{}
	for i, r := range s.runes {
		w := word{index: i / 64, bits: 1 << (i % 64)}
		switch words := s.positions[r]; {
		case r == anyRune:
			s.wild[w.index] |= w.bits
		case len(words) > 0 && words[len(words)-1].index == w.index:
			words[len(words)-1].bits |= w.bits
		default:
			s.positions[r] = append(words, w)
		}
	}
}

// after returns what follows the segment's first match. A segment with "_" is found by the
// shift-and method, which reads the text once and follows 64 partial matches in a machine word.
func (s *segment) after(text string) (string, bool) {
	if s.wild == nil {
		_, rest, found := strings.Cut(text, s.literal)
		return rest, found
	}
	partial := append(make([]uint64, 0, 4), make([]uint64, len(s.wild))...)
	last := len(s.runes) - 1
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		text = text[size:]
		words, carry := s.positions[r], uint64(1)
		for i, fits := range s.wild {
			if len(words) > 0 && words[0].index == i {
				fits |= words[0].bits
				words = words[1:]
			}
			partial[i], carry = (partial[i]<<1|carry)&fits, partial[i]>>63
		}
		if partial[last/64]>>(last%64)&1 == 1 {
			return text, true
		}
	}
	return "", false
}
