package broker

import (
	"errors"
	"fmt"

	"github.com/gojms/gojms/internal/openwire"
)

// The Java classes under which ActiveMQ reports errors. Clients act on them.
const (
	classJMS                = "javax.jms.JMSException"
	classInvalidClientID    = "javax.jms.InvalidClientIDException"
	classInvalidDestination = "javax.jms.InvalidDestinationException"
	classInvalidSelector    = "javax.jms.InvalidSelectorException"
	classMessageFormat      = "javax.jms.MessageFormatException"
	classResourceAllocation = "javax.jms.ResourceAllocationException"
	classXA                 = "javax.transaction.xa.XAException"
	classIllegalState       = "java.lang.IllegalStateException"
	classNumberFormat       = "java.lang.NumberFormatException"
	classSecurity           = "java.lang.SecurityException"
	classNoDestination      = "org.apache.activemq.DestinationDoesNotExistException"
)

// ErrStopped is the error for work that needs a running broker.
var ErrStopped = errors.New("the broker is stopped")

// exception is a refusal, as a client will see it.
type exception struct{ class, text string }

func (e *exception) Error() string { return e.text }

func throw(class, format string, args ...any) error {
	return &exception{class, fmt.Sprintf(format, args...)}
}

// lacks refuses a feature of ActiveMQ by name.
func lacks(feature string) error {
	return throw(classJMS, "mqtest does not support %s", feature)
}

func throwable(err error) *openwire.Throwable {
	class := classJMS
	if e, ok := errors.AsType[*exception](err); ok {
		class = e.class
	}
	return &openwire.Throwable{Class: class, Message: err.Error()}
}
