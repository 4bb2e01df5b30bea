package jms

// refill copies data into buf, unless that is so much larger that it would hold memory that no window counts.
func refill(buf, data []byte) []byte {
	if cap(buf) > 4*len(data)+2*headerSize {
		buf = nil
	}
	return append(buf[:0], data...)
}

// emptied returns fields with nothing in it, or nil if it has grown too large to be worth using again.
func emptied(fields map[string]any) map[string]any {
	if len(fields) > 64 {
		return nil
	}
	if len(fields) > 0 {
		clear(fields)
	}
	return fields
}
