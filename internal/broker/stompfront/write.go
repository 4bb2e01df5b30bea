package stompfront

import (
	"fmt"
	"strings"

	"github.com/gojms/gojms/internal/openwire"
)

const (
	classProtocol = "org.apache.activemq.transport.stomp.ProtocolException"
	// writeSize is how many bytes are gathered for one write.
	writeSize = 64 << 10
)

// Write implements [front.Front].
func (c *converter) Write(cmds []openwire.Command) error {
	for i, cmd := range cmds {
		c.mu.Lock()
		autoAck, err := c.write(cmd)
		engine := c.engine
		c.mu.Unlock()
		if autoAck != nil {
			engine.Ack(autoAck)
		}
		if size := len(c.out.Buf); size >= writeSize || size > 0 && (err != nil || i == len(cmds)-1) {
			if _, err := c.conn.Write(c.out.Buf); err != nil {
				return err
			}
			if c.out.Buf = c.out.Buf[:0]; size > 4*writeSize {
				c.out.Buf = nil
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *converter) write(cmd openwire.Command) (autoAck *openwire.MessageAck, err error) {
	switch cmd := cmd.(type) {
	case *openwire.MessageDispatch:
		return c.dispatch(cmd)
	case *openwire.Response:
		err = c.answer(cmd.CorrelationID, nil)
	case *openwire.ExceptionResponse:
		err = c.answer(cmd.CorrelationID, cmd.Exception)
	case *openwire.ConnectionError:
		c.writeError(cmd.Exception, receipt{})
	}
	return nil, err
}

func (c *converter) answer(command int32, refusal *openwire.Throwable) error {
	a := c.answers[command]
	if a == nil {
		return nil
	}
	delete(c.answers, command)
	return a(refusal)
}

func (c *converter) writeResult(refusal *openwire.Throwable, r receipt) {
	if refusal != nil {
		c.writeError(refusal, r)
		return
	}
	c.out.Command("RECEIPT").Header("receipt-id", r.id).End(nil)
}

// writeError shows the exception as the start of a Java stack trace, unless it concerns security.
func (c *converter) writeError(t *openwire.Throwable, r receipt) {
	var body strings.Builder
	if strings.HasSuffix(t.Class, "SecurityException") {
		body.WriteString(t.Message)
	} else {
		fmt.Fprintf(&body, "%s: %s\n", t.Class, t.Message)
		for cause := t.Cause; cause != nil; cause = cause.Cause {
			fmt.Fprintf(&body, "Caused by: %s: %s\n", cause.Class, cause.Message)
		}
	}
	c.out.Command("ERROR").Header("content-type", "text/plain")
	if r.wanted {
		c.out.Header("receipt-id", r.id)
	}
	c.out.Header("message", t.Message).EndText(strings.ReplaceAll(body.String(), "\x00", ""))
}
