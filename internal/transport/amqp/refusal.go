package amqp

import (
	"errors"
	"fmt"
	"strings"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/jms"
)

// The classes of refusal that the link acts on.
const (
	notFound           = "NOT_FOUND"
	accessRefused      = "ACCESS_REFUSED"
	resourceLocked     = "RESOURCE_LOCKED"
	preconditionFailed = "PRECONDITION_FAILED"
)

// refusal splits a reason such as "NOT_FOUND - no queue 'a' in vhost '/'".
func refusal(e *amqp091.Error) *jms.BrokerError {
	class, text, _ := strings.Cut(e.Reason, " - ")
	return &jms.BrokerError{Class: class, Text: text}
}

func refusedAs(err error, class string) bool {
	e, ok := errors.AsType[*jms.BrokerError](err)
	return ok && e.Class == class
}

func unsupported(feature string) error {
	return fmt.Errorf("%w: RabbitMQ has no %s", jms.ErrUnsupported, feature)
}

// partial reports a send or commit of which a part may have taken effect. It keeps only the text of the
// cause, which would otherwise match another outcome as well.
func partial(what string, cause error) error {
	return fmt.Errorf("%w: %s: %s", jms.ErrOutcomeUnknown, what, cause.Error())
}
