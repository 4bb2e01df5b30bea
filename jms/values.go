package jms

import "fmt"

// maxHeader is the longest header, in bytes of modified UTF-8, that ActiveMQ can pass to a Java
// consumer. The broker accepts longer ones, and then drops that consumer's connection.
const maxHeader = 32766

func checkHeader(what, s string) error {
	if len(s) <= maxHeader/3 { // no byte takes more than three
		return nil
	}
	size := 0
	for _, r := range s {
		switch {
		case r > 0 && r < 0x80:
			size++
		case r < 0x800:
			size += 2
		case r < 0x10000:
			size += 3
		default:
			size += 6
		}
	}
	if size > maxHeader {
		return fmt.Errorf("the %s takes %d bytes, and the limit is %d", what, size, maxHeader)
	}
	return nil
}
