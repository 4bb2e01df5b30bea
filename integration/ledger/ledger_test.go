package ledger

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/internal/ledger"
	"github.com/gojms/gojms/jms"
)

var seed = flag.Uint64("seed", 0, "the seed of the traffic and the faults (default: a new one)")

func TestMain(m *testing.M) { servers.Main(m) }

// runLedger runs a round for each kill, with faults of the network after it.
func runLedger(t *testing.T, cfg ledger.Config, kills int, kill func() error) ledger.Report {
	cfg.Seed = cmp.Or(*seed, rand.Uint64())
	cfg.Pace, cfg.Calm, cfg.MaxInactivity = 15*time.Millisecond, 150*time.Millisecond, 2*time.Second
	run := ledger.Start(t, cfg)
	network := run.NetworkFaults()
	for range kills {
		// The kill comes first, while all links work, so that it finds sends under way.
		run.Round(append([]ledger.Fault{run.Crash(kill)}, run.Pick(6, network)...)...)
	}
	report := run.Finish()
	assert.Greater(t, report.Confirmed, 1000)
	assert.GreaterOrEqual(t, report.Interruptions, 2*kills)
	return report
}

func TestLedgerOnAnActiveMQPair(t *testing.T) {
	pair := servers.StartPair(t, servers.ActiveMQ{})
	t.Run("OpenWire", func(t *testing.T) {
		assert.Zero(t, runLedger(t, ledger.Config{URL: pair.URL("tcp")}, 10, pair.KillMaster).Repeats)
		numbers, repeats := flood(t, pair.URL("tcp"), jms.Queue("flood.tcp"), pair.KillMaster)
		assert.IsIncreasing(t, numbers)
		assert.Zero(t, repeats)
	})
	t.Run("STOMP", func(t *testing.T) {
		runLedger(t, ledger.Config{URL: pair.URL("stomp"), Dedupe: true}, 3, pair.KillMaster)
		numbers, repeats := flood(t, pair.URL("stomp"), jms.Queue("flood.stomp"), pair.KillMaster)
		assert.IsIncreasing(t, numbers)
		assert.Positive(t, repeats)
	})
}

func TestLedgerOnRabbitMQ(t *testing.T) {
	s := servers.Start(t, servers.RabbitMQ{})
	runLedger(t, ledger.Config{URL: s.URL("amqp"), Dedupe: true}, 3, s.Restart)
	_, repeats := flood(t, s.URL("amqp"), jms.Queue("flood"), s.Restart)
	assert.Positive(t, repeats)
}
