package commandtest

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

var transferTests = []test{
	{"purge asks first", purgeAsksFirst},
	{"move keeps order and contents", moveKeepsEverything},
	{"move ends though its messages flow back", moveEndsThoughMessagesReturn},
	{"move says when another consumer holds messages", moveReportsHeldMessages},
	{"dead letters are listed and go home", deadLettersGoHome},
	{"retry ends though its messages fail again", retryEndsThoughMessagesFailAgain},
	{"a bridge from a queue to itself stops", bridgeToItselfStops},
	{"killing move loses nothing", func(s *Shell) {
		from, to := s.Queue(), s.Queue()
		s.Output(Numbers(KillBacklog), "send", from)
		s.SurvivesKills(s.Consumer(jms.Queue(to)), "move", from, to, "--yes")
	}},
	{"killing retry loses nothing", func(s *Shell) {
		dlq, home := s.Queue(), s.Queue()
		s.Fill(dlq, deadLetters(jms.Queue(home), KillBacklog)...)
		s.SurvivesKills(s.Consumer(jms.Queue(home)), "dlq", "retry", dlq, "--yes")
	}},
	{"killing bridge loses nothing", func(s *Shell) {
		from, to := s.Queue(), s.Queue()
		s.Output(Numbers(KillBacklog), "send", from)
		s.SurvivesKills(s.Consumer(jms.Queue(to)), "bridge", s.URL, from, s.URL, to)
	}},
}

func purgeAsksFirst(s *Shell) {
	q := s.Queue()
	s.Output(Numbers(1300), "send", q)
	assert.Contains(s, s.Command("", "purge", q).Exits(2), "add --yes")
	assert.Contains(s, s.Command("n\n", "purge", q).Exits(1), "Delete all messages on queue://"+q)
	assert.Equal(s, "purged 2 messages\n", s.Output("y\n", "purge", q, "--count", "2"))
	assert.Equal(s, "purged 1,298 messages\n", s.Output("", "purge", q, "--yes"))
	assert.Empty(s, s.Drain(q))
}

func moveKeepsEverything(s *Shell) {
	from, to, control := s.Queue(), s.Queue(), s.Queue()
	s.Output(Numbers(1300), "send", from)
	assert.Equal(s, "moved 300 messages\n", s.Output("", "move", from, to, "-y", "-n", "300"))
	assert.Equal(s, "moved 1,000 messages\n", s.Output("", "move", from, to, "-y"))
	assert.Equal(s, Numbers(1300), s.Lines(to))

	samples := s.samples()
	if !s.caps.StreamBodies {
		samples = samples[1:] // the empty text would stay
	}
	s.Fill(from, samples...)
	s.Output(s.Output("", s.look("browse", from, "--json")...), "send", control, "--json")
	s.Output("", "move", from, to, "-y")
	assert.Equal(s, s.contents(s.Drain(control)), s.contents(s.Drain(to)))
	assert.Empty(s, s.Drain(from))
}

// process runs a consumer until stop is called. Stop returns once it has settled all that it took.
func (s *Shell) process(queue string, config jms.ConsumerConfig, handle func(*jms.Message) error) (stop func()) {
	session, err := s.Conn.NewSession(jms.AutoAck)
	require.NoError(s, err)
	k, err := session.NewConsumer(s.Ctx, jms.Queue(queue), config)
	require.NoError(s, err)
	go func() {
		for k.Process(s.Ctx, func(batch []*jms.Message, _ *jms.Tx) error { return handle(batch[0]) }) == nil { //nolint:revive // the work is in the condition
		}
	}()
	return func() { require.NoError(s, k.Close(s.Ctx)) }
}

func moveEndsThoughMessagesReturn(s *Shell) {
	from, to := s.Queue(), s.Queue()
	s.Output(Numbers(150), "send", from)
	stop := s.process(to, jms.ConsumerConfig{}, func(m *jms.Message) error { return s.Conn.Send(s.Ctx, jms.Queue(from), m) })
	assert.Equal(s, "moved 150 messages\n", s.Output("", "move", from, to, "--yes"))
	stop()
	assert.ElementsMatch(s, strings.Fields(Numbers(150)), strings.Fields(s.Lines(from)+s.Lines(to)))
}

func moveReportsHeldMessages(s *Shell) {
	if !s.caps.Browse {
		s.Skip("the broker does not show the messages that consumers hold")
	}
	q := s.Queue()
	s.Output("", "send", q, "held")
	_, err := s.Conn.ReceiveOne(s.Ctx, jms.Queue(q), jms.ConsumerConfig{}, func(*jms.Message) error {
		assert.Contains(s, s.Command("", "move", q, s.Queue(), "--yes").Exits(4), "other consumers")
		return nil
	})
	require.NoError(s, err)
}

// deadLetters returns messages as a dead-letter queue holds them, with the texts from "1" to n.
func deadLetters(source jms.Destination, n int) (messages []*jms.Message) {
	for i := 1; i <= n; i++ {
		messages = append(messages, jms.NewMessage(jms.Envelope{
			OriginalDestination: source, Persistent: true, Priority: jms.DefaultPriority,
			Properties: map[string]any{"dlqDeliveryFailureCause": "out of stock"},
			Body:       jms.Body{Kind: jms.TextBody, Text: strconv.Itoa(i)},
		}))
	}
	return messages
}

// failing dead-letters every message of a queue, and tells of each.
func (s *Shell) failing(queue, dlq string, failed chan<- string) (stop func()) {
	return s.process(queue, jms.ConsumerConfig{DeadLetter: jms.Queue(dlq)}, func(m *jms.Message) error {
		failed <- m.ID()
		return jms.Permanent(errors.New("no such\ncustomer \x1b[2J"))
	})
}

func (s *Shell) await(ids <-chan string) string {
	select {
	case id := <-ids:
		return id
	case <-s.Ctx.Done():
		require.FailNow(s, "no message came", context.Cause(s.Ctx))
		return ""
	}
}

func deadLettersGoHome(s *Shell) {
	dlq, parked, orders, invoices, topic := s.Queue(), s.Queue(), s.Queue(), s.Queue(), jms.Topic(s.Queue())
	failed := make(chan string, 1)
	stop := s.failing(orders, parked, failed)
	s.Output("", "send", orders, "order", "--ttl", "1h", "-p", "region=eu")
	id := s.await(failed)
	stop()
	s.Fill(parked, deadLetters(topic, 1)[0], jms.NewTextMessage("stray"))
	s.Fill(parked, deadLetters(jms.Queue(invoices), 2)...)
	s.Output("", "move", parked, dlq, "--yes") // which must keep their sources

	list := strings.Split(s.Output("", s.look("dlq", "list", dlq)...), "\n")
	require.Len(s, list, 7)
	assert.Equal(s, []string{id, "queue://" + orders, "1", "no", `such\ncustomer`, `\x1b[2J`}, strings.Fields(list[1]))
	assert.Equal(s, []string{topic.String(), "-", "out", "of", "stock"}, strings.Fields(list[2])[1:])

	assert.Equal(s, "retried 1 message\n", s.Output("", "dlq", "retry", dlq, "-y", "--source", invoices, "-n", "1"))
	assert.Equal(s, "1\n", s.Lines(invoices))
	assert.Equal(s, "retried 1 message\n", s.Output("", "dlq", "retry", dlq, "-y", "--id", id))
	assert.Equal(s, []jms.Envelope{{
		ID: id, Persistent: true, Priority: jms.DefaultPriority,
		Properties: map[string]any{"region": "eu"}, Body: jms.Body{Kind: jms.TextBody, Text: "order"},
	}}, s.contents(s.Drain(orders)))

	assert.Contains(s, s.Command("", "dlq", "retry", dlq, "-y", "--id", id).Exits(4), "found no dead letter")

	errors := s.Command("", "dlq", "retry", dlq, "-y").Exits(4)
	assert.Contains(s, errors, "left 1 message whose source is unknown")
	assert.Contains(s, errors, "left 1 message that would reach several receivers")
	assert.Equal(s, "2\n", s.Lines(invoices))
	subscriber := s.Consumer(topic)
	s.Output("", "dlq", "retry", dlq, "-y", "--source", topic.String())
	assert.Equal(s, "1", s.text(s.Next(subscriber)))
	assert.Equal(s, "stray\n", s.Lines(dlq))
}

func retryEndsThoughMessagesFailAgain(s *Shell) {
	const n = 20
	dlq, home, failed := s.Queue(), s.Queue(), make(chan string, 100*n)
	s.Fill(dlq, deadLetters(jms.Queue(home), n)...)
	stop := s.failing(home, dlq, failed)
	assert.Equal(s, "retried 20 messages\n", s.Output("", "dlq", "retry", dlq, "--yes"))
	for range n {
		s.await(failed)
	}
	stop()
	assert.ElementsMatch(s, strings.Fields(Numbers(n)), strings.Fields(s.Lines(dlq)))
}

func bridgeToItselfStops(s *Shell) {
	q := s.Queue()
	s.Output(Numbers(5), "send", q)
	assert.Contains(s, s.Command("", "bridge", s.URL, q, s.URL, "queue://"+q).Exits(2), "both the source and the target")
	assert.Contains(s, s.Command("", "bridge", s.URL, q, "failover:("+s.URL+")", q).Exits(1), "come back")
	assert.ElementsMatch(s, strings.Fields(Numbers(5)), strings.Fields(s.Lines(q)))
}

// KillBacklog is the number of messages that [Shell.SurvivesKills] expects.
const KillBacklog = 2400

// SurvivesKills runs a command again and again, and kills it each time that more of its messages have
// reached target. All the texts from "1" to KillBacklog must arrive, each under one id.
func (s *Shell) SurvivesKills(target *jms.Consumer, args ...string) {
	s.Helper()
	ids, repeats, began := map[string]string{}, 0, time.Now()
	for _, enough := range []int{1, KillBacklog / 2, KillBacklog} {
		p := s.Command("", args...).Begin()
		for len(ids) < enough {
			waiting, cancel := context.WithTimeout(s.Ctx, 5*time.Second)
			m, err := target.Receive(waiting)
			cancel()
			if err != nil {
				p.Kill()
				if errors.Is(err, context.DeadlineExceeded) && s.Ctx.Err() == nil {
					// A busy broker holds a killed run's messages for seconds, and this run has ended without them.
					p = s.Command("", args...).Begin()
					continue
				}
				require.NoError(s, err, "%d messages arrived\n%s%s", len(ids), &p.Out, &p.Errors)
			}
			if id, seen := ids[s.text(m)]; seen {
				repeats++
				assert.Equal(s, id, m.ID())
			}
			ids[s.text(m)] = m.ID()
		}
		p.Kill()
	}
	s.Logf("%d messages and %d repeats in %v", len(ids), repeats, time.Since(began))
}
