package mqtest_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/mqtest"
)

// Whatever consumers do to a queue, each message is in the end consumed, dead-lettered or still
// deliverable, and only one of these.
func TestNoMessageIsLostOrKeptTwice(t *testing.T) {
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			b, c := start(t, mqtest.WithPolicy(orders.JMS(), mqtest.Policy{Prioritized: seed%2 == 0}))
			s := &scramble{client: c, broker: b, Rand: rand.New(rand.NewPCG(seed, 0))}
			for range 500 {
				s.act()
			}
			require.NoError(t, c.conn.Close())
			synctest.Wait()
			for _, m := range connect(t, b).consume(queue("orders,ActiveMQ.DLQ"), 1000).arrived() {
				s.consumed = append(s.consumed, textOf(m))
			}
			slices.Sort(s.sent)
			slices.Sort(s.consumed)
			require.Equal(t, s.sent, s.consumed, "seed %d", seed)
		})
	}
}

// scramble is a client that acts at random, and keeps account.
type scramble struct {
	*client
	*rand.Rand
	broker         *mqtest.Broker
	holders        []*holder
	sent, consumed []string
}

type holder struct {
	*consumer
	held []*wire.Message
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func (s *scramble) act() {
	switch n := s.IntN(20); {
	case n < 8:
		text := strconv.Itoa(len(s.sent))
		s.sent = append(s.sent, text)
		s.send(orders, text, priority(byte(s.IntN(10))), with(map[string]any{"n": s.Int32N(3)}),
			group(pick(s.Rand, "", "", "a", "b"), s.Int32N(4)-1), ttl(pick(s.Rand, time.Second, time.Hour)))
	case n < 10 || len(s.holders) == 0:
		con := s.consume(orders, 1+s.Int32N(5), selector(pick(s.Rand, "", "", "n = 1", "n > 0", "JMSRedelivered")),
			func(i *wire.ConsumerInfo) { i.Exclusive, i.Priority = s.IntN(8) == 0, pick[int8](s.Rand, 0, 0, 1) })
		s.holders = append(s.holders, &holder{consumer: con})
	case n < 12:
		i := s.IntN(len(s.holders))
		s.holders[i].close(pick[int64](s.Rand, wire.NoneDelivered, wire.UnknownDelivered))
		s.holders = slices.Delete(s.holders, i, i+1)
	case n == 12:
		synctest.Sleep(300 * time.Millisecond)
		if s.broker.Stats(orders.JMS()).Pending > 0 {
			taken, err := s.broker.Take(s.tb.Context(), orders.JMS(), 1)
			require.NoError(s.tb, err)
			s.consumed = append(s.consumed, texts(s.tb, taken)...)
		}
	default:
		s.settle(pick(s.Rand, s.holders...))
	}
}

// settle ends a run of the messages that a consumer holds, in one of the ways that there are.
func (s *scramble) settle(h *holder) {
	if h.held = append(h.held, h.arrived()...); len(h.held) == 0 {
		return
	}
	from := s.IntN(len(h.held))
	to := from + 1 + s.IntN(len(h.held)-from)
	run, kind := h.held[from:to], pick(s.Rand, wire.AckStandard, wire.AckStandard, wire.AckPoison, wire.AckExpired, wire.AckDelivered)
	if kind != wire.AckStandard || s.IntN(2) == 0 {
		s.do(h.ack(kind, run...))
	} else {
		tx := s.beginTx()
		if h.ackIn(tx, kind, run...); s.IntN(2) == 0 {
			s.rollback(tx)
			return
		}
		s.commit(tx)
	}
	for _, m := range run {
		if kind == wire.AckStandard {
			s.consumed = append(s.consumed, textOf(m))
		}
	}
	if kind != wire.AckDelivered {
		h.held = slices.Delete(h.held, from, to)
	}
}
