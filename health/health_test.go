package health_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/health"
	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/internal/proxy"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var orders = jms.Queue("orders")

func accept(context.Context, string) error { return nil }

// get asks h, and checks the verdict, its status code and how long it took.
func get(t *testing.T, h http.Handler, want health.Status, took time.Duration) (report health.Report, body string) {
	t.Helper()
	synctest.Wait()
	w, began := httptest.NewRecorder(), time.Now()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	assert.Equal(t, took, time.Since(began))
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &report))
	require.Equal(t, want, report.Status, w.Body.String())
	assert.Equal(t, map[health.Status]int{health.Up: 200, health.Down: 503}[want], w.Code)
	assert.Equal(t, "application/json", w.Header().Get("Content-Type"))
	return report, w.Body.String()
}

func open(t *testing.T, url string, dialer gojms.Dialer) *jms.Connection {
	conn, err := gojms.Open(url, gojms.WithDialer(dialer), gojms.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func TestDownAtOnceAndUpAfterRecovery(t *testing.T) {
	for _, url := range []string{"tcp://mq:61616", "failover:(tcp://mq:61616)", "stomp://mq:61613"} {
		t.Run(url, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := mqtest.Start(t, mqtest.WithPipes())
				conn := open(t, url, b)
				c := listener.New(conn)
				listener.Handle(c, orders, accept)
				h := health.New(conn, c)

				require.NoError(t, b.Stop())
				report, _ := get(t, h, health.Down, 0)
				assert.Contains(t, report.Brokers[0].Error, jms.ErrDisconnected.Error())

				require.NoError(t, b.Restart(t.Context()))
				time.Sleep(2 * time.Second)
				get(t, h, health.Up, 0)
				require.NoError(t, c.Start(t.Context()))
				defer func() { require.NoError(t, c.Stop(t.Context())) }()

				require.NoError(t, b.Stop())
				report, _ = get(t, h, health.Down, 0)
				assert.Equal(t, "interrupted", report.Brokers[0].State)
				assert.Equal(t, health.Down, report.Brokers[0].Listeners[0].Status)

				require.NoError(t, b.Restart(t.Context()))
				time.Sleep(2 * time.Second)
				get(t, h, health.Up, 0)
			})
		})
	}
}

func TestSilentBrokersTakeOneTimeout(t *testing.T) {
	bubble.Run(t, func(t *testing.T, b *mqtest.Broker, conn *jms.Connection) {
		silent := proxy.New(t, b, 0)
		silent.SetDoor(proxy.Silent)
		h := health.New(conn)
		h.Add("dialling", open(t, b.URL(), silent))
		defer b.StallLinks()()
		h.Add("well", bubble.Connect(t, b))

		report, _ := get(t, h, health.Down, 2*time.Second)
		got := map[string]health.Status{}
		for _, broker := range report.Brokers {
			got[broker.Name] = broker.Status
		}
		assert.Equal(t, map[string]health.Status{"default": health.Down, "dialling": health.Down, "well": health.Up}, got)

		h.Timeout = time.Millisecond
		get(t, h, health.Down, time.Millisecond)
	})
}

func TestOnlyAFailedListenerIsDown(t *testing.T) {
	bubble.Run(t, func(t *testing.T, _ *mqtest.Broker, conn *jms.Connection) {
		c := listener.New(conn)
		l := listener.Handle(c, orders, accept)
		h := health.New(conn, c)
		get(t, h, health.Up, 0)
		require.NoError(t, c.Start(t.Context()))
		defer func() { require.NoError(t, c.Stop(t.Context())) }()
		require.NoError(t, l.Pause(t.Context()))
		report, _ := get(t, h, health.Up, 0)
		assert.Equal(t, "paused", report.Brokers[0].Listeners[0].State)

		listener.Handle(c, orders, accept, listener.Selector("n >"))
		report, _ = get(t, h, health.Down, 0)
		assert.Empty(t, report.Brokers[0].Error)
		assert.Equal(t, "failed", report.Brokers[0].Listeners[1].State)
		assert.Contains(t, report.Brokers[0].Listeners[1].Error, "elector")
	})
}

func TestAFullQueueIsBlockedButUp(t *testing.T) {
	bubble.Run(t, func(t *testing.T, _ *mqtest.Broker, conn *jms.Connection) {
		for range 5 {
			require.NoError(t, conn.SendAsync(t.Context(), orders, jms.NewBytesMessage(make([]byte, 2048)), func(error) {}))
			time.Sleep(time.Second)
		}
		report, _ := get(t, health.New(conn), health.Up, 0)
		assert.True(t, report.Brokers[0].Blocked)
	}, mqtest.WithPolicy(orders, mqtest.Policy{MemoryLimit: 4096}))
}

func TestNoPassword(t *testing.T) {
	for url, want := range map[string]health.Status{
		"tcp://ann:s3cret@mq:61616":                                        health.Up,
		"failover:(tcp://mq:61616)?jms.userName=ann&jms.password=s3cret":   health.Up,
		"stomp://ann:s3cret2@mq:61613":                                     health.Down,
		"failover:(tcp://ann:s3cret2@mq:61616,tcp://ann:s3cret2@mq:61617)": health.Down,
	} {
		synctest.Test(t, func(t *testing.T) {
			b := mqtest.Start(t, mqtest.WithPipes(), mqtest.WithLogin("ann", "s3cret"))
			h := health.New(open(t, url, b))
			_, first := get(t, h, want, 0)
			require.NoError(t, b.Stop())
			_, second := get(t, h, health.Down, 0)
			assert.NotContains(t, first+second, "s3cret")
		})
	}
}
