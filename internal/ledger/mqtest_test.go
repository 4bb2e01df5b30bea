package ledger_test

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gojms/gojms/internal/ledger"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

var (
	seed   = flag.Uint64("seed", 0, "the seed of the traffic and the faults (default: a new one)")
	rounds = flag.Int("rounds", 6, "the number of rounds")
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var schemes = []string{"tcp", "stomp"}

func config(pair *mqtest.Pair, scheme string, pace time.Duration) ledger.Config {
	return ledger.Config{
		URL: strings.ReplaceAll(pair.URL(), "tcp:", scheme+":"), Seed: cmp.Or(*seed, rand.Uint64()),
		Pace: pace, Calm: 60 * time.Millisecond, MaxInactivity: time.Second,
	}
}

func outage(t *testing.T, pair *mqtest.Pair, least, most time.Duration) ledger.Fault {
	return ledger.Fault{Name: "stop the broker for a while", Strike: func(rng *rand.Rand) {
		require.NoError(t, pair.Stop())
		time.Sleep(least + time.Duration(rng.Int64N(int64(most-least))))
		require.NoError(t, pair.Restart(t.Context()))
	}}
}

func allFaults(t *testing.T, run *ledger.Run, pair *mqtest.Pair) []ledger.Fault {
	var anywhere jms.Destination
	effect := func(rng *rand.Rand) mqtest.Effect { return rng.IntN(2) == 0 }
	// A fault that has not struck would strike in the quiet, or in a later round.
	struck := func(fault <-chan struct{}) {
		select {
		case <-fault:
		case <-time.After(time.Minute):
			require.Fail(t, "no traffic has reached the broker for a minute")
		}
	}
	return append(run.NetworkFaults(), []ledger.Fault{
		{Name: "kill the master", Strike: func(*rand.Rand) { require.NoError(t, pair.KillMaster(t.Context())) }},
		outage(t, pair, 0, 300*time.Millisecond),
		{Name: "drop a commit's answer", Strike: func(rng *rand.Rand) { struck(pair.DropNextCommit(effect(rng))) }},
		{Name: "drop a send's answer", Strike: func(rng *rand.Rand) { struck(pair.DropNextSend(anywhere, effect(rng))) }},
		{Name: "drop a commit's answer, and refuse the resend", Strike: func(*rand.Rand) {
			struck(pair.DropNextCommit(mqtest.Applied))
			struck(pair.RefuseNextSend(anywhere, "no"))
		}},
		{Name: "refuse a send", Strike: func(*rand.Rand) { struck(pair.RefuseNextSend(anywhere, "no")) }},
	}...)
}

// onPipes runs test over each protocol, on a fake clock.
func onPipes(t *testing.T, pace time.Duration, policy mqtest.Policy, test func(*testing.T, *ledger.Run, *mqtest.Pair)) {
	for _, scheme := range schemes {
		t.Run(scheme, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pair := mqtest.StartPair(t, mqtest.WithPipes(), mqtest.WithPolicy(jms.Queue("ledger.>"), policy))
				cfg := config(pair, scheme, pace)
				cfg.Dialer, cfg.Dedupe = pair, scheme == "stomp"
				cfg.Latency = time.Duration(cfg.Seed%4) * time.Millisecond
				run := ledger.Start(t, cfg)
				test(t, run, pair)
				report := run.Finish()
				assert.Greater(t, report.Confirmed, 100)
				assert.Positive(t, report.Interruptions)
			})
		})
	}
}

func TestTheLedgerBalancesUnderSeededFaults(t *testing.T) {
	onPipes(t, 20*time.Millisecond, mqtest.Policy{}, func(t *testing.T, run *ledger.Run, pair *mqtest.Pair) {
		faults := allFaults(t, run, pair)
		for range *rounds {
			run.Round(run.Pick(10, faults)...)
		}
	})
}

func TestTheLedgerBalancesWhileQueuesAreFull(t *testing.T) {
	onPipes(t, 40*time.Millisecond, mqtest.Policy{MemoryLimit: 1 << 20}, func(t *testing.T, run *ledger.Run, pair *mqtest.Pair) {
		faults := allFaults(t, run, pair)
		wait := ledger.Fault{Name: "wait", Strike: func(rng *rand.Rand) { time.Sleep(time.Duration(rng.IntN(8)) * time.Second) }}
		for range 1 + *rounds/6 {
			run.Round(slices.Concat([]ledger.Fault{run.BusyHandlers(20 * time.Second), wait}, run.Pick(10, faults))...)
		}
	})
}

func TestTheLedgerBalancesAfterAnOutageThatOutlastsTheSends(t *testing.T) {
	onPipes(t, 100*time.Millisecond, mqtest.Policy{}, func(t *testing.T, run *ledger.Run, pair *mqtest.Pair) {
		run.Round(append(run.Pick(5, run.NetworkFaults()), outage(t, pair, 35*time.Second, time.Minute))...)
	})
}
