package txmanager_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
	"github.com/gojms/gojms/txmanager"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	in, out = jms.Queue("in"), jms.Queue("out")
	errBoom = errors.New("boom")
)

// sending returns a function that sends text and then returns result.
func sending(t *testing.T, conn *jms.Connection, text string, result error) func(context.Context) error {
	return func(ctx context.Context) error {
		assert.NoError(t, template.New(conn).Send(ctx, out, text))
		return result
	}
}

func TestDoCommitsOnlyOnNil(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		ctx, m := t.Context(), txmanager.New(conn)
		assert.Same(t, errBoom, m.Do(ctx, sending(t, conn, "failed", errBoom)))
		assert.PanicsWithValue(t, "ouch", func() {
			_ = m.Do(ctx, func(ctx context.Context) error {
				_ = sending(t, conn, "panicked", nil)(ctx)
				panic("ouch")
			})
		})
		assert.ErrorIs(t, m.Do(ctx, func(ctx context.Context) error {
			return errors.Join(sending(t, conn, "marked", nil)(ctx), m.SetRollbackOnly(ctx))
		}), jms.ErrRolledBack)

		err := m.Do(ctx, func(ctx context.Context) error {
			defer time.Sleep(2 * time.Second)
			return sending(t, conn, "slow", nil)(ctx)
		}, txmanager.Timeout(time.Second))
		assert.ErrorIs(t, err, jms.ErrRolledBack)
		assert.ErrorIs(t, err, context.DeadlineExceeded)

		require.NoError(t, m.Do(ctx, func(ctx context.Context) error {
			defer func() { assert.Empty(t, bubble.Texts(t, b, out)) }()
			return sending(t, conn, "committed", nil)(ctx)
		}))
		assert.Equal(t, []string{"committed"}, bubble.Texts(t, b, out))
	})
}

func TestReceiveJoinsTheTransaction(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		bubble.Publish(t, b, in, "moved")
		for _, result := range []error{errBoom, nil} {
			assert.Equal(t, result, txmanager.New(conn).Do(t.Context(), func(ctx context.Context) error {
				text, err := template.Receive[string](ctx, template.New(conn), in)
				require.NoError(t, err)
				return sending(t, conn, text, result)(ctx)
			}))
		}
		assert.Equal(t, []string{"moved"}, bubble.Texts(t, b, out))
		assert.Empty(t, bubble.Texts(t, b, in))
	})
}

func TestPropagation(t *testing.T) {
	for name, tt := range map[string]struct {
		propagation        txmanager.Option
		inner, outer, want error
		sent               []string
	}{
		"joined":                       {txmanager.Required(), nil, nil, nil, []string{"inner", "outer"}},
		"joined, outer fails":          {txmanager.Required(), nil, errBoom, errBoom, nil},
		"joined, inner error ignored":  {txmanager.Required(), errBoom, nil, jms.ErrRolledBack, nil},
		"new, outer fails":             {txmanager.RequiresNew(), nil, errBoom, errBoom, []string{"inner"}},
		"new, inner fails":             {txmanager.RequiresNew(), errBoom, nil, nil, []string{"outer"}},
		"not supported, and both fail": {txmanager.NotSupported(), errBoom, errBoom, errBoom, []string{"inner"}},
	} {
		t.Run(name, func(t *testing.T) {
			bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
				m := txmanager.New(conn)
				assert.ErrorIs(t, m.Do(t.Context(), func(ctx context.Context) error {
					assert.Equal(t, tt.inner, m.Do(ctx, sending(t, conn, "inner", tt.inner), tt.propagation))
					return sending(t, conn, "outer", tt.outer)(ctx)
				}), tt.want)
				assert.Equal(t, tt.sent, bubble.Texts(t, b, out))
			})
		})
	}
}

// hooked adds one hook of each kind, which write to log.
func hooked(ctx context.Context, m *txmanager.Manager, log *[]string) error {
	return errors.Join(
		m.AfterCompletion(ctx, func(context.Context, error) { panic("harms nothing") }),
		m.AfterCommit(ctx, func(context.Context) { *log = append(*log, "commit") }),
		m.AfterRollback(ctx, func(context.Context) { *log = append(*log, "rollback") }),
		m.AfterCompletion(ctx, func(_ context.Context, err error) { *log = append(*log, fmt.Sprint("ok=", err == nil)) }))
}

func TestHooksFollowTheOutermostOutcome(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		m := txmanager.New(conn)
		run := func(result error) (log []string) {
			_ = m.Do(t.Context(), func(ctx context.Context) error {
				require.NoError(t, m.Do(ctx, func(ctx context.Context) error { return hooked(ctx, m, &log) }))
				assert.Empty(t, log)
				return sending(t, conn, "x", result)(ctx)
			})
			return log
		}
		assert.Equal(t, []string{"commit", "ok=true"}, run(nil))
		assert.Equal(t, []string{"rollback", "ok=false"}, run(errBoom))
		b.DropNextCommit(mqtest.Applied)
		assert.Equal(t, []string{"ok=false"}, run(nil), "an unknown outcome is neither")
	})
}

func TestAHookSendsOutsideTheTransaction(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		m := txmanager.New(conn, txmanager.Timeout(time.Second))
		var kept []context.Context
		assert.ErrorIs(t, m.Do(t.Context(), func(ctx context.Context) error {
			kept = append(kept, ctx)
			<-ctx.Done()
			return m.AfterRollback(ctx, func(ctx context.Context) { _ = sending(t, conn, "sorry", nil)(ctx) })
		}), jms.ErrRolledBack)
		assert.Equal(t, []string{"sorry"}, bubble.Texts(t, b, out))

		assert.ErrorIs(t, hooked(kept[0], m, nil), jms.ErrClosed)
		assert.ErrorIs(t, hooked(t.Context(), m, nil), txmanager.ErrNoTransaction)
		assert.ErrorIs(t, m.SetRollbackOnly(t.Context()), txmanager.ErrNoTransaction)
	})
}
