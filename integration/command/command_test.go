package command_test

import (
	"crypto/tls"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/internal/commandtest"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/rabbitmq"
)

func TestMain(m *testing.M) { servers.Main(m) }

// build returns the path of the command.
func build(tb testing.TB) string {
	program := filepath.Join(tb.TempDir(), "gojms")
	out, err := exec.Command("go", "build", "-C", "../..", "-o", program, "./cmd/gojms").CombinedOutput()
	require.NoError(tb, err, "%s", out)
	return program
}

func TestCommands(t *testing.T) {
	program := build(t)
	activeMQ, rabbitMQ := servers.Shared(t, servers.ActiveMQ{}), servers.Shared(t, servers.RabbitMQ{})
	openWire, stomp, amqp := activeMQ.URL("tcp"), activeMQ.URL("stomp"), rabbitMQ.URL("amqp")

	t.Run("OpenWire", func(t *testing.T) { commandtest.Run(t, program, openWire) })
	t.Run("STOMP", func(t *testing.T) { commandtest.Run(t, program, stomp) })
	t.Run("RabbitMQ", func(t *testing.T) { commandtest.Run(t, program, amqp) })

	t.Run("killing a bridge to RabbitMQ loses nothing", func(t *testing.T) {
		near, far := commandtest.NewShell(t, program, openWire), commandtest.NewShell(t, program, amqp)
		q := near.Queue()
		near.Output(commandtest.Numbers(commandtest.KillBacklog), "send", q)
		far.SurvivesKills(far.Consumer(jms.Queue(q)), "bridge", openWire, q, amqp, q)
	})

	t.Run("a message crosses to RabbitMQ and back unchanged", func(t *testing.T) {
		s := commandtest.NewShell(t, program, openWire)
		q := s.Queue()
		s.Output(`{"id":"ID:order-1","kind":"map","body":{"n":{"short":1}},"properties":{"c":{"char":"x"}},"priority":0,"replyTo":"topic://r"}`, "send", q, "--json")
		want := s.Output("", "browse", q, "--json")
		s.Output("", "bridge", openWire, q, amqp, q, "-n", "1")
		s.Output("", "bridge", amqp, q, openWire, q, "-n", "1")
		assert.Equal(t, timestamp.ReplaceAllString(want, ""), timestamp.ReplaceAllString(s.Output("", "browse", q, "--json"), ""))
	})

	t.Run("what RabbitMQ cannot take stays at the source", func(t *testing.T) {
		s := commandtest.NewShell(t, program, openWire)
		q := s.Queue()
		s.Output("", "send", q, "grouped", "--group", "g")
		assert.Contains(t, s.Command("", "bridge", openWire, q, amqp, q).Exits(1), "message groups")
		assert.Equal(t, "grouped\n", s.Lines(q))
	})

	t.Run("a dead letter of RabbitMQ's making goes home", func(t *testing.T) {
		s := commandtest.NewShell(t, program, amqp)
		q, dlq := s.Queue(), s.Queue()
		require.NoError(t, s.Conn.Exec(s.Ctx, &rabbitmq.DeclareQueue{Name: dlq}))
		require.NoError(t, s.Conn.Exec(s.Ctx, &rabbitmq.DeclareQueue{Name: q, Arguments: rabbitmq.Arguments{
			"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dlq,
		}}))
		s.Output("", "send", q, "brief", "--ttl", "1ms")
		_, err := s.Conn.ReceiveOne(s.Ctx, jms.Queue(dlq), jms.ConsumerConfig{}, func(*jms.Message) error { return assert.AnError })
		require.ErrorIs(t, err, assert.AnError)
		assert.Regexp(t, "queue://"+q+" +- +expired", s.Output("", "dlq", "list", dlq, "--requeue"))
		s.Output("", "dlq", "retry", dlq, "--yes")
		assert.Equal(t, "brief\n", s.Lines(q))
	})

	t.Run("TLS files are used", func(t *testing.T) {
		certs, err := servers.NewCertificates(t.TempDir())
		require.NoError(t, err)
		b := mqtest.Start(t, mqtest.WithTLS(&tls.Config{
			Certificates: []tls.Certificate{certs.Server}, ClientCAs: certs.Roots, ClientAuth: tls.RequireAndVerifyClientCert,
		}))
		s := commandtest.NewShell(t, program, b.URL(), gojms.WithTLS(certs.ClientConfig()))
		t.Chdir(certs.Dir)
		assert.Contains(t, s.Command("", "send", "q", "a").Exits(3), "certificate is not accepted")
		assert.Contains(t, s.Command("", "send", "q", "b", "--ca", "ca.pem").Exits(3), "client certificate")
		s.Output("", "send", "q", "c", "--ca", "ca.pem", "--cert", "client.pem", "--key", "client.key")
		assert.Equal(t, "c\n", s.Lines("q"))
	})

	t.Run("messages that were moved can be consumed over STOMP", func(t *testing.T) {
		s := commandtest.NewShell(t, program, openWire)
		from, to := s.Queue(), s.Queue()
		s.Output(commandtest.Numbers(3), "send", from)
		s.Output("", "move", from, to, "--yes")
		assert.Equal(t, commandtest.Numbers(3), s.Output("", "receive", to, "-n", "3", "--url", stomp))
		assert.Empty(t, s.Drain(to))
	})

	t.Run("a dead letter of the broker's making goes home", func(t *testing.T) {
		s := commandtest.NewShell(t, program, openWire)
		q := servers.IndividualQueues + s.Queue()
		s.Output("", "send", q, "poison")
		session, err := s.Conn.NewSession(jms.AutoAck)
		require.NoError(t, err)
		for range 2 { // the broker drops a second dead letter that has the first one's identity
			k, err := session.NewConsumer(s.Ctx, jms.Queue(q), jms.ConsumerConfig{})
			require.NoError(t, err)
			require.NoError(t, k.Process(s.Ctx, func([]*jms.Message, *jms.Tx) error { return jms.Permanent(assert.AnError) }))
			require.NoError(t, k.Close(s.Ctx))
			assert.Contains(t, s.Output("", "dlq", "list", "DLQ."+q), assert.AnError.Error())
			assert.Equal(t, "retried 1 message\n", s.Output("", "dlq", "retry", "DLQ."+q, "--yes"))
		}
		assert.Equal(t, "poison\n", s.Lines(q))
	})
}

var timestamp = regexp.MustCompile(`"timestamp":"[^"]*"`)
