package openwire

import (
	"fmt"
	"math"
	"strings"
)

// open starts a nested object. It writes t, where 0 is null, or ignores it and reads. It returns the
// type that is on the wire.
func (c *coder) open(t Type) Type {
	if !c.flag(t != 0) {
		return 0
	}
	c.byte((*byte)(&t))
	c.premarshalled(t)
	return t
}

func (c *coder) misplaced(t Type, want string) {
	c.fail(malformed("found %v where %s belongs", t, want))
}

// openID starts an id of a fixed type, and reports whether its fields follow.
func (c *coder) openID[T interface {
	comparable
	Object
}](p *T, want Type) bool {
	var null T
	t := want
	if !c.decoding && *p == null {
		t = 0
	}
	switch t = c.open(t); {
	case t == want:
		return true
	case t != 0:
		c.misplaced(t, want.String())
	case c.decoding:
		*p = null
	}
	return false
}

// object moves a nested object of any type.
func (c *coder) object(p *Object) {
	var t Type
	var o Object
	if !c.decoding && *p != nil {
		o = *p
		t = o.wireType()
	}
	if t = c.open(t); t != 0 && c.enter() {
		o = c.objectFields(t, o)
		c.depth--
	}
	if c.decoding {
		*p = o
	}
}

// objectFields moves the fields of o, which is nil when decoding, and returns the object.
func (c *coder) objectFields(t Type, o Object) Object {
	switch t {
	case TypeQueue, TypeTopic, TypeTempQueue, TypeTempTopic:
		d, _ := o.(Destination)
		c.name(&d.Name)
		return Destination{t, d.Name}
	case TypeLocalTransactionID, TypeXATransactionID:
		id, _ := o.(TransactionID)
		id.XA = t == TypeXATransactionID
		id.fields(c)
		return id
	case TypeMessageID:
		return c.value(o, (*MessageID).fields)
	case TypeConnectionID:
		return c.value(o, (*ConnectionID).fields)
	case TypeSessionID:
		return c.value(o, (*SessionID).fields)
	case TypeConsumerID:
		return c.value(o, (*ConsumerID).fields)
	case TypeProducerID:
		return c.value(o, (*ProducerID).fields)
	case TypeBrokerID:
		return c.value(o, (*BrokerID).fields)
	case TypeNetworkBridgeFilter:
		return c.value(o, (*NetworkBridgeFilter).fields)
	}
	cmd, ok := o.(Command)
	if !ok {
		if commands[t] == nil {
			c.fail(malformed("an object has the unknown %v", t))
			return nil
		}
		cmd = commands[t]()
	}
	cmd.fields(c)
	return cmd
}

func (c *coder) value[T Object](o Object, fields func(*T, *coder)) Object {
	v, ok := o.(T)
	if !ok && o != nil {
		c.fail(fmt.Errorf("cannot encode %T: an id is passed by value", o))
	}
	fields(&v, c)
	return v
}

// array moves a list of nested objects.
func (c *coder) array[T any](p *[]T, element func(*coder, *T)) {
	switch present := c.flag(*p != nil); {
	case c.decoding && present:
		list := []T{}
		for n := int16(c.get16()); n > 0 && c.err == nil; n-- {
			list = append(list, *new(T))
			element(c, &list[len(list)-1])
		}
		*p = list
	case c.decoding:
		*p = nil
	case len(*p) > math.MaxInt16:
		c.fail(fmt.Errorf("an array of %d elements is %w of %d", len(*p), ErrLimit, math.MaxInt16))
	case present:
		c.put16(uint16(len(*p)))
		for i := range *p {
			element(c, &(*p)[i])
		}
	}
}

func (c *coder) brokerPath(p *[]BrokerID) { c.array(p, (*coder).brokerID) }

// Throwable is a Java exception.
type Throwable struct {
	Class string
	// Message is cut short, and made valid UTF-8, if it could not be written otherwise.
	Message string
	// Stack and Cause travel only if stack traces were negotiated.
	Stack []StackFrame
	Cause *Throwable
}

// StackFrame is one line of a Java stack trace.
type StackFrame struct {
	Class, Method, File string
	Line                int32
}

// maxErrorText keeps an exception's text, which modified UTF-8 can double, within the 32766 bytes
// that a broker can pass on in tight encoding.
const maxErrorText = 16000

func (c *coder) throwable(p **Throwable) {
	present := c.flag(*p != nil)
	if c.decoding {
		*p = nil
	}
	if !present || !c.enter() {
		return
	}
	var t Throwable
	if !c.decoding {
		t = **p
		t.Message = strings.ToValidUTF8(t.Message[:min(len(t.Message), maxErrorText)], "?")
	}
	c.string(&t.Class)
	c.string(&t.Message)
	if c.stackTraces {
		c.stack(&t.Stack)
		c.throwable(&t.Cause)
	}
	if c.decoding {
		*p = &t
	}
	c.depth--
}

func (c *coder) stack(p *[]StackFrame) {
	n := min(len(*p), math.MaxInt16)
	if c.decoding {
		n = int(int16(c.get16()))
	} else {
		c.put16(uint16(n))
	}
	for i := 0; i < n && c.err == nil; i++ {
		if c.decoding {
			*p = append(*p, StackFrame{})
		}
		f := &(*p)[i]
		c.string(&f.Class)
		c.string(&f.Method)
		c.string(&f.File)
		c.int32(&f.Line)
	}
}
