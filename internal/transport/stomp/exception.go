package stomp

import (
	"errors"
	"regexp"
	"strings"

	"github.com/gojms/gojms/internal/openwire"
	wire "github.com/gojms/gojms/internal/stomp"
	classic "github.com/gojms/gojms/internal/transport/openwire"
	"github.com/gojms/gojms/jms"
)

// traceLine matches the start of a Java stack trace, and of each of its causes.
var traceLine = regexp.MustCompile(`(?m)(?:\A|^Caused by: )((?:[\w$]+\.)+[A-Z][\w$]*)(?:: (.*))?$`)

// exception rebuilds the Java exception of an ERROR frame. Its body is the stack trace, except that
// Classic shows only the message of one that concerns security.
func exception(f *wire.Frame) *openwire.Throwable {
	message, trace := f.Get("message"), string(f.Body)
	if strings.TrimSpace(trace) == strings.TrimSpace(message) {
		return &openwire.Throwable{Class: "java.lang.SecurityException", Message: message}
	}
	top := new(openwire.Throwable)
	next := &top
	for _, line := range traceLine.FindAllStringSubmatch(trace, 16) {
		*next = &openwire.Throwable{Class: line[1], Message: strings.TrimSpace(line[2])}
		next = &(*next).Cause
	}
	top.Message = message
	return top
}

// failure turns an exception into an error, which is a refusal unless the broker is going down.
func failure(t *openwire.Throwable) error {
	if classic.GoingDown(t) {
		return errors.New("the broker is going down: " + t.Class + ": " + t.Message)
	}
	return &jms.BrokerError{Class: t.Class, Text: t.Message}
}

// hasClass reports whether err is a refusal whose class, in whichever package, has the given name.
func hasClass(err error, name string) bool {
	refusal, ok := errors.AsType[*jms.BrokerError](err)
	return ok && strings.HasSuffix(refusal.Class, name)
}

var refusedAck = regexp.MustCompile(`(?s)^Unexpected N?ACK received for message-id \[(.*)\]$`)

// handleError finds the command that an ERROR frame is about. It names one only if that asked for a
// receipt. An error that it returns ends the link.
func (d *driver) handleError(f *wire.Frame) error {
	err := failure(exception(f))
	refusal, ok := errors.AsType[*jms.BrokerError](err)
	if !ok {
		return err
	}
	if match := refusedAck.FindStringSubmatch(refusal.Text); match != nil {
		if !d.answer(f, refusal) && !d.blameAck(match[1], refusal) {
			d.events.Fault(refusal)
		}
		d.freeCopy(match[1], refusal)
		return nil
	}
	switch {
	case d.answer(f, refusal):
	case tooLarge(refusal):
		d.blameLargest(refusal)
		return errors.New("the broker closed the connection: " + refusal.Text)
	case strings.HasSuffix(refusal.Text, marker):
		d.passMarker()
	case !d.blameTransaction(refusal):
		d.events.Fault(refusal)
	}
	return nil
}
