package jms_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

// caller is a transport whose links answer at once, except a send to the full queue. A Call of that
// waits for as long as [jms.LinkInfo.Call] may.
type caller struct{}

type callerLink struct {
	lost      func(error)
	submitted chan struct{}
}

func (caller) Dial(_ context.Context, hello jms.Hello) (jms.Link, error) {
	return &callerLink{hello.Events.Lost, make(chan struct{}, 1)}, nil
}

func (l *callerLink) Info() jms.LinkInfo {
	return jms.LinkInfo{Sibling: caller{}, Call: l.call, Capabilities: jms.Capabilities{GroupCommit: true}}
}

func (l *callerLink) call(ctx context.Context, cmd jms.Command, done func(error)) {
	if send, _ := cmd.(*jms.Send); send.Destination != full {
		done(nil)
		return
	}
	select {
	case <-ctx.Done():
	case <-l.submitted:
	}
}

func (l *callerLink) Submit(_ jms.Command, done func(error)) {
	if done != nil {
		go done(nil)
	} else if len(l.submitted) == 0 {
		l.submitted <- struct{}{}
	}
}

func (l *callerLink) Close(context.Context) error {
	l.lost(jms.ErrClosed)
	return nil
}

func TestACallerWhoReadsForItselfEndsOnTime(t *testing.T) {
	const sendTimeout = 2 * time.Second
	for name, test := range map[string]struct {
		earlier int // sends under the same context
		cancel  time.Duration
		want    error
	}{
		"a new context":    {1, 30 * time.Millisecond, context.Canceled},
		"a shared context": {100, 30 * time.Millisecond, context.Canceled},
		"the send timeout": {1, time.Hour, context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				conn, err := jms.NewConnection(caller{}, jms.Config{SendTimeout: sendTimeout})
				require.NoError(t, err)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				msg := jms.NewEmptyMessage()
				for range test.earlier {
					require.NoError(t, conn.Send(ctx, orders, msg))
				}

				began := time.Now()
				defer time.AfterFunc(test.cancel, cancel).Stop()
				err = conn.Send(ctx, full, msg)
				assert.ErrorIs(t, err, test.want)
				assert.ErrorIs(t, err, jms.ErrOutcomeUnknown)
				assert.Equal(t, min(test.cancel, sendTimeout), time.Since(began))
				assert.NoError(t, conn.Close(t.Context()))
			})
		})
	}
}
