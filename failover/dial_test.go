package failover_test

import (
	"context"
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/failover"
	"github.com/gojms/gojms/jms"
)

var ordered = failover.Config{Ordered: true}

// inBubble runs a subtest on a fake clock.
func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func TestOrder(t *testing.T) {
	inBubble(t, "as given, and the failed member last", func(t *testing.T) {
		w := newWorld(t, ordered, down, up, down)
		assert.Zero(t, w.requireConnectsTo("b"))
		w.crash("b", up)
		w.requireConnectsTo("b")
		order, _ := w.takeDials()
		assert.Equal(t, "ab"+"acb", order)
		assert.Empty(t, w.reported)
	})
	inBubble(t, "random", func(t *testing.T) {
		w := newWorld(t, failover.Config{}, up, up, up)
		seen, last := map[string]bool{}, ""
		for range 200 {
			broker, _ := w.connect()
			require.NotEqual(t, last, broker)
			seen[last+broker], last = true, broker
			w.crash(broker, up)
		}
		assert.Len(t, seen, 7, "the first choice, and all six changes of broker")
	})
}

func TestDelays(t *testing.T) {
	for name, c := range map[string]struct {
		cfg              failover.Config
		first, limit, by float64
	}{
		"default":          {failover.Config{}, 10e6, 1e9, 2},
		"own":              {failover.Config{InitialDelay: time.Second, MaxDelay: time.Minute, Multiplier: 3}, 1e9, 60e9, 3},
		"long first delay": {failover.Config{InitialDelay: 5 * time.Second}, 5e9, 5e9, 1},
		"cap below it":     {failover.Config{InitialDelay: 5 * time.Second, MaxDelay: time.Second}, 1e9, 1e9, 1},
	} {
		inBubble(t, name, func(t *testing.T) {
			w := newWorld(t, c.cfg, down)
			time.AfterFunc(time.Hour, func() { w.set("a", up) })
			w.requireConnectsTo("a")
			_, gaps := w.takeDials()
			for i, gap := range gaps {
				nominal := min(c.first*math.Pow(c.by, float64(i)), c.limit)
				require.InEpsilon(t, 0.9*nominal, float64(gap), 0.112, "gap %d", i)
			}
			assert.NotEqual(t, gaps[len(gaps)-1], gaps[len(gaps)-2], "jitter")
			require.Len(t, w.reported, len(gaps))
			assert.ErrorIs(t, w.reported[0], errDown)

			time.Sleep(time.Minute)
			w.crash("a", up)
			assert.InEpsilon(t, 0.9*c.first, float64(w.requireConnectsTo("a")), 0.112, "success resets the delay")
		})
	}
}

func TestLinksThatDieAtOnceCauseNoHotLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, failover.Config{Backups: 1}, up, up)
		links := 0
		for start := time.Now(); time.Since(start) < time.Minute; links++ {
			broker, took := w.connect()
			require.LessOrEqual(t, took, time.Second)
			synctest.Wait()
			w.crash(broker, up)
		}
		assert.Less(t, links, 85)
	})
}

func TestAttemptLimits(t *testing.T) {
	cfg := failover.Config{Ordered: true, StartupAttempts: 4, ReconnectAttempts: 2}
	inBubble(t, "at start-up and later", func(t *testing.T) {
		w := newWorld(t, cfg, down, down)
		_, err := w.dial(t.Context())
		assert.EqualError(t, err, "gave up after 4 attempts: a: connection refused; b: connection refused")
		assert.ErrorIs(t, err, errDown)
		w.set("a", up)
		w.requireConnectsTo("a")
		w.crash("a", down)
		_, err = w.dial(t.Context())
		assert.ErrorContains(t, err, "gave up after 2 attempts")
		order, _ := w.takeDials()
		assert.Equal(t, "abababab"+"a"+"baba", order)
	})
	inBubble(t, "a silent member uses them up no faster than it times out", func(t *testing.T) {
		w := newWorld(t, cfg, silent, down)
		time.AfterFunc(100*time.Second, func() { w.set("b", up) })
		w.requireConnectsTo("b")
	})
	inBubble(t, "no reconnect", func(t *testing.T) {
		w := newWorld(t, failover.Config{NoReconnect: true}, up)
		w.requireConnectsTo("a")
		w.crash("a", up)
		_, err := w.dial(t.Context())
		assert.ErrorContains(t, err, "reconnecting is turned off")
	})
}

func TestContextEndsTheDialAndTheErrorSaysWhatWasTried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, ordered, silent, down)
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		_, err := w.dial(ctx)
		assert.Equal(t, 5*time.Second, time.Since(start))
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorContains(t, err, "a: no reply; b: connection refused")
		require.NotEmpty(t, w.reported)
		assert.ErrorIs(t, w.reported[0], errDown)
	})
}

func TestResumesWithinTwoSecondsOfABrokerOpening(t *testing.T) {
	slowToRefuse := after(900*time.Millisecond, down)
	for name, before := range map[string][]behaviour{
		"all down":             {down, down, down},
		"all silent":           {silent, silent, silent},
		"the others silent":    {silent, silent, down},
		"one silent":           {down, silent, down},
		"only itself silent":   {down, down, silent},
		"the others slow":      {slowToRefuse, slowToRefuse, down},
		"alone, and silent":    {silent},
		"beside a wrong entry": {wrongProtocol, down},
	} {
		inBubble(t, name, func(t *testing.T) {
			for outage := time.Duration(0); outage < 20*time.Minute; outage += 173*time.Millisecond + time.Duration(float64(outage)*outage.Seconds()/40) {
				w := newWorld(t, failover.Config{}, before...)
				w.reconnect = true
				last := string(rune('a' + len(before) - 1))
				time.AfterFunc(outage, func() { w.set(last, after(20*time.Millisecond, up)) })
				require.Less(t, w.requireConnectsTo(last)-outage, 2*time.Second, "after an outage of %v", outage)
				w.crash(last, down)
			}
		})
	}
	inBubble(t, "a member that falls silent late in the outage", func(t *testing.T) {
		for offset := time.Duration(0); offset < time.Second; offset += 37 * time.Millisecond {
			w := newWorld(t, ordered, down, down)
			time.AfterFunc(time.Minute+offset, func() { w.set("a", silent); w.set("b", up) })
			require.Less(t, w.requireConnectsTo("b")-time.Minute-offset, 2*time.Second)
			w.crash("b", down)
		}
	})
}

func TestSlowBrokersAreStillReached(t *testing.T) {
	inBubble(t, "slow for everyone", func(t *testing.T) {
		w := newWorld(t, ordered, after(4*time.Second, up), down)
		assert.Equal(t, 4*time.Second, w.requireConnectsTo("a"))
	})
	inBubble(t, "slower than its probes", func(t *testing.T) {
		w := newWorld(t, ordered, func(ctx context.Context, hello jms.Hello) error {
			if hello.Name == clientName {
				return after(8*time.Second, up)(ctx, hello)
			}
			return nil
		})
		assert.Less(t, w.requireConnectsTo("a"), 20*time.Second)
	})
	inBubble(t, "a second for evicting the old socket keeps the order", func(t *testing.T) {
		newWorld(t, ordered, after(1100*time.Millisecond, up), up).requireConnectsTo("a")
	})
}

func TestALoginThatSucceedsAsItIsDroppedIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, ordered, func(ctx context.Context, _ jms.Hello) error { <-ctx.Done(); return nil }, up)
		w.requireConnectsTo("a")
		assert.Empty(t, w.lost)
		assert.Len(t, w.links, 1)
	})
}

func TestRefusalsAtTheFirstConnection(t *testing.T) {
	for name, c := range map[string]struct {
		brokers []behaviour
		want    error
		within  time.Duration
	}{
		"wrong password":              {[]behaviour{wrongPassword}, jms.ErrAuthentication, 0},
		"with a standby":              {[]behaviour{down, wrongPassword}, jms.ErrAuthentication, 0},
		"behind a silent member":      {[]behaviour{silent, wrongPassword}, jms.ErrAuthentication, 3 * time.Second},
		"ahead of a silent member":    {[]behaviour{wrongPassword, silent}, jms.ErrAuthentication, 3 * time.Second},
		"wrong protocol":              {[]behaviour{wrongProtocol, down}, jms.ErrIncompatible, 0},
		"client id in use":            {[]behaviour{idInUse, up}, jms.ErrRefused, 0},
		"client id, behind a silence": {[]behaviour{silent, idInUse}, jms.ErrRefused, 3 * time.Second},
		"one wrong member of a list":  {[]behaviour{wrongProtocol, wrongPassword, up}, nil, 0},
	} {
		inBubble(t, name, func(t *testing.T) {
			start := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			_, err := newWorld(t, ordered, c.brokers...).dial(ctx)
			assert.ErrorIs(t, err, c.want)
			assert.LessOrEqual(t, time.Since(start), c.within)
		})
	}
}

func TestRefusalsAfterALostLink(t *testing.T) {
	for name, c := range map[string]struct {
		used, other behaviour
		want        error
	}{
		"the password has changed":  {wrongPassword, down, jms.ErrAuthentication},
		"every member is wrong":     {wrongProtocol, wrongProtocol, jms.ErrIncompatible},
		"the other member is wrong": {down, wrongPassword, nil},
		"one certificate is wrong":  {wrongProtocol, down, nil},
		"the id is still held":      {idInUse, down, nil},
	} {
		inBubble(t, name, func(t *testing.T) {
			w := newWorld(t, ordered, up, c.other)
			w.requireConnectsTo("a")
			w.crash("a", c.used)
			time.AfterFunc(time.Minute, func() { w.set("a", up) })
			_, err := w.dial(t.Context())
			assert.ErrorIs(t, err, c.want)
		})
	}
}

func TestNewRefusesBadSettings(t *testing.T) {
	one := []failover.Member{{Address: "a", Transport: fakeBroker{}}}
	for i, c := range []struct {
		members []failover.Member
		cfg     failover.Config
		want    string
	}{
		{nil, failover.Config{}, "no members"},
		{[]failover.Member{{Address: "a"}}, failover.Config{}, "Transport"},
		{one, failover.Config{MaxDelay: -1}, "MaxDelay"},
		{one, failover.Config{StartupAttempts: -1}, "StartupAttempts"},
		{one, failover.Config{Multiplier: 0.5}, "Multiplier"},
	} {
		_, err := failover.New(c.members, c.cfg)
		assert.ErrorContains(t, err, c.want, fmt.Sprint("case ", i))
	}
}
