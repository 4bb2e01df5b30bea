package selectors_test

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/internal/selector"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

var (
	seed  = flag.Uint64("seed", 1, "of the expressions and messages")
	count = flag.Int("expressions", 4000, "how many to generate")
)

const messagesEach = 12

func TestMain(m *testing.M) { servers.Main(m) }

// subject is a broker under test.
type subject struct {
	conn  *jms.Connection
	topic jms.Destination
}

func newSubject(t *testing.T, url string) subject {
	t.Helper()
	// ActiveMQ tells the sender of each selector that throws, and the connection would log that
	// and return it from Close.
	conn, err := gojms.Connect(testkit.Context(t), url, gojms.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.WithoutCancel(t.Context())) })
	return subject{conn, jms.Topic(servers.Unique(t))}
}

// selected returns the indexes of the messages that a subscriber gets, or the broker's refusal.
// It uses a topic, because on ActiveMQ a selector that throws can stop a whole queue.
func (s subject) selected(ctx context.Context, text string, messages []*jms.Message) (indexes []int, err error) {
	session, err := s.conn.NewSession(jms.AutoAck)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, session.Close(ctx)) }()
	consumer, err := session.NewConsumer(ctx, s.topic, jms.ConsumerConfig{Selector: text, Prefetch: new(2 * messagesEach)})
	if err != nil {
		return nil, err
	}
	for _, m := range messages {
		if err := s.conn.SendUnconfirmed(ctx, s.topic, m); err != nil {
			return nil, err
		}
	}
	for {
		m, err := consumer.Receive(ctx)
		if err != nil {
			return nil, err
		}
		index, ok := m.Property("index")
		if !ok {
			return indexes, nil
		}
		i, _ := index.(int64)
		indexes = append(indexes, int(i))
	}
}

func TestGeneratedSelectorsAgreeWithActiveMQ(t *testing.T) {
	theirs := newSubject(t, servers.Shared(t, servers.ActiveMQ{}).URL("tcp"))
	ours := newSubject(t, mqtest.Start(t).URL())
	g := generator{rand.New(rand.NewPCG(*seed, 0))}
	var refused, telling int
	for n := range *count {
		messages := make([]*jms.Message, messagesEach, messagesEach+1)
		for i := range messages {
			messages[i] = g.message()
			require.NoError(t, messages[i].SetProperty("index", i))
		}
		messages = append(messages, jms.NewEmptyMessage()) // always selected, and so marks the end
		text := pick(g, "", "", "", selector.ConvertStrings) + "index IS NULL OR " + g.selector()

		ctx := testkit.Context(t)
		want, theirErr := theirs.selected(ctx, text, messages)
		got, ourErr := ours.selected(ctx, text, messages)
		about := "expression " + strconv.Itoa(n) + ": " + text
		if errors.Is(theirErr, jms.ErrRefused) || errors.Is(ourErr, jms.ErrRefused) {
			assert.ErrorIs(t, theirErr, jms.ErrRefused, "%s\nmqtest: %v", about, ourErr)
			assert.ErrorIs(t, ourErr, jms.ErrRefused, "%s\nActiveMQ: %v", about, theirErr)
			refused++
			continue
		}
		require.NoError(t, errors.Join(theirErr, ourErr), about)
		for i, m := range messages {
			if selects := slices.Contains(want, i); selects != slices.Contains(got, i) {
				e, _ := m.Envelope()
				t.Errorf("%s\nActiveMQ says %v of %#v, with type %q and correlation id %q", about, selects, e.Properties, e.Type, e.CorrelationID)
			}
		}
		if len(want) > 0 && len(want) < messagesEach {
			telling++
		}
	}
	t.Logf("of %d expressions, %d were refused, and %d selected some messages but not all", *count, refused, telling)
	assert.Greater(t, telling, *count/4)
	assert.Positive(t, refused)
}
