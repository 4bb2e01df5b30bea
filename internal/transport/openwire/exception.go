package openwire

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
)

var errShutdown = errors.New("the broker is shutting down")

// shutdownClasses end the names of the exceptions that come from a broker, or a store, that is
// failing, and say nothing about the command that met them.
var shutdownClasses = []string{
	"BrokerStoppedException", "SuppressReplyException", "InterruptedException", "RejectedExecutionException",
	"IOException", "EOFException", "SocketException", "ClosedChannelException", "ClosedByInterruptException",
}

// GoingDown reports whether t is no true refusal: the command may have taken effect. The link then
// ends with the command unanswered, as if the broker had died a moment earlier.
func GoingDown(t *wire.Throwable) bool {
	for ; t != nil && !strings.HasSuffix(t.Class, "SecurityException"); t = t.Cause {
		switch {
		case slices.ContainsFunc(shutdownClasses, func(c string) bool { return strings.HasSuffix(t.Class, c) }),
			strings.HasSuffix(t.Class, "XAException") && strings.HasPrefix(t.Message, "STORE COMMIT FAILED"),
			t.Class == "java.lang.IllegalStateException" && storeStopped(t.Message):
			return true
		}
	}
	return false
}

func storeStopped(text string) bool {
	return strings.HasPrefix(text, "PageFile is not loaded") ||
		strings.HasPrefix(text, "Persistent store") && strings.Contains(text, "stopped")
}

// failure turns an exception into an error, which is a refusal unless the broker is going down.
func (d *driver) failure(t *wire.Throwable) error {
	if GoingDown(t) {
		return fmt.Errorf("the broker is going down: %s: %s", t.Class, t.Message)
	}
	return d.refusal(t)
}

// refusal puts an exception in the seam's terms. A failed commit stands for its cause, if it has one.
func (d *driver) refusal(t *wire.Throwable) *jms.BrokerError {
	if t == nil {
		return &jms.BrokerError{Text: "the broker gave no reason"}
	}
	for isRollback(t.Class) && t.Cause != nil {
		t = t.Cause
	}
	var text strings.Builder
	text.WriteString(t.Message)
	for cause := t.Cause; cause != nil && d.options.StackTraces; cause = cause.Cause {
		fmt.Fprintf(&text, "; caused by %s: %s", cause.Class, cause.Message)
	}
	return &jms.BrokerError{Class: t.Class, Text: text.String()}
}

// isRollback reports whether a class says only that a commit has failed, and not why.
func isRollback(class string) bool {
	return strings.HasSuffix(class, "XAException") || strings.HasSuffix(class, "TransactionRolledBackException")
}

// hasClass reports whether err is a refusal whose class, in whichever package, has the given name.
func hasClass(err error, name string) bool {
	refusal, ok := errors.AsType[*jms.BrokerError](err)
	return ok && strings.HasSuffix(refusal.Class, name)
}
