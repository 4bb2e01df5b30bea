package outage

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/internal/proxy"
	"github.com/gojms/gojms/jms"
)

func interruptedTransaction(s *scene) {
	c := s.connect(s.list())
	tx := c.Begin()
	for i := range 5 {
		if i == 3 {
			s.proxy.Cut()
			c.await(jms.EventResumed)
		}
		require.NoError(s.t, c.Send(tx.Bind(s.ctx), s.queue, jms.NewTextMessage("part")))
	}
	assert.ErrorIs(s.t, tx.Commit(s.ctx), jms.ErrRolledBack)
	assert.Empty(s.t, s.queued())
}

// unansweredCommit cuts the link after each of a transaction's writes in turn. Writes can merge on
// their way, so it goes round again until it has hit the commit.
func unansweredCommit(s *scene) {
	c := s.connect(s.list())
	commit := func(dest jms.Destination, text string) error {
		tx := c.Begin()
		for range 2 {
			require.NoError(s.t, c.Send(tx.Bind(s.ctx), dest, jms.NewTextMessage(text)))
		}
		return tx.Commit(s.ctx)
	}
	results := map[string]error{}
	for i, hit := 0, false; i < 8 || !hit; i++ {
		require.Less(s.t, i, 200, "no commit had an unknown outcome")
		s.eventually("a commit succeeds", func() bool { return commit(jms.Queue(s.queue.Name()+".warm"), "") == nil })
		s.proxy.CutAfter(1 + i%8)
		text := fmt.Sprint("transaction ", i)
		results[text] = commit(s.queue, text)
		hit = hit || errors.Is(results[text], jms.ErrOutcomeUnknown)
		s.proxy.CutAfter(0)
	}

	copies := map[string]int{}
	for _, text := range s.queued() {
		copies[text]++
	}
	for text, err := range results {
		switch {
		case err == nil:
			assert.Equal(s.t, 2, copies[text], text)
		case errors.Is(err, jms.ErrOutcomeUnknown):
			assert.NotErrorIs(s.t, err, jms.ErrRolledBack)
			assert.Contains(s.t, []int{0, 2}, copies[text], text)
		default:
			assert.ErrorIs(s.t, err, jms.ErrRolledBack)
			assert.Zero(s.t, copies[text], text)
		}
	}
}

func staleAck(s *scene) {
	c := s.connect(s.list())
	c.send(s.queue, "work")
	consumer := c.consume(jms.IndividualAck, s.queue, jms.ConsumerConfig{})
	old, _ := s.receive(consumer)
	assert.False(s.t, old.Redelivered())

	s.proxy.Cut()
	again, _ := s.receive(consumer)
	assert.True(s.t, again.Redelivered())
	assert.Equal(s.t, old.ID(), again.ID())
	assert.ErrorIs(s.t, old.Ack(s.ctx), jms.ErrStale)

	require.NoError(s.t, consumer.Close(s.ctx))
	_, text := s.receive(s.bystander().consume(jms.AutoAck, s.queue, jms.ConsumerConfig{}))
	assert.Equal(s.t, "work", text, "nobody has acknowledged it")
}

func resumption(s *scene) {
	urls, outages := []string{s.list()}, []time.Duration{3 * time.Second}
	if s.FakeClock {
		urls = append(urls, s.Current())
		outages = []time.Duration{0, 300 * time.Millisecond, 2 * time.Second, 17 * time.Second, 31 * time.Second, 20 * time.Minute}
	}
	for _, url := range urls {
		c := s.connect(url)
		consumer := c.consume(jms.AutoAck, s.queue, jms.ConsumerConfig{})
		for _, door := range []proxy.Door{proxy.Refusing, proxy.Silent} {
			for _, outage := range outages {
				s.proxy.SetDoor(door)
				s.proxy.Cut()
				c.await(jms.EventInterrupted)
				time.Sleep(outage)
				s.proxy.SetDoor(proxy.Open)
				opened := time.Now()
				c.send(s.queue, opened.String())
				s.receiveUntil(consumer, opened.String())
				assert.Less(s.t, time.Since(opened), 2*time.Second, "%s, after %v behind door %d", url, outage, door)
			}
		}
		require.NoError(s.t, c.Close(s.ctx))
	}
}

func restarts(s *scene) {
	c, other := s.connect(s.list(), gojms.WithClientID(uniqueName())), s.bystander()
	var choosy jms.ConsumerConfig
	if c.Status().Capabilities.Selectors {
		choosy.Selector = "wanted = 'yes'"
	}
	topic, backlog := jms.Topic(uniqueName()), jms.Queue(uniqueName())
	temp, err := c.TempQueue(s.ctx)
	require.NoError(s.t, err)
	var (
		selective = c.consume(jms.AutoAck, s.queue, choosy)
		durable   = c.consume(jms.AutoAck, topic, jms.ConsumerConfig{Durable: "prices"})
		replies   = c.consume(jms.AutoAck, temp, jms.ConsumerConfig{})
		idle      = c.consume(jms.AutoAck, backlog, jms.ConsumerConfig{Prefetch: new(2)})
	)
	other.send(backlog, slices.Repeat([]string{"work"}, 10)...)

	for restart := range 3 {
		marker := fmt.Sprint("after restart ", restart)
		s.proxy.SetDoor(proxy.Refusing)
		require.NoError(s.t, s.Restart())
		other.send(topic, marker)
		s.proxy.SetDoor(proxy.Open)
		c.await(jms.EventResumed)
		s.receiveUntil(durable, marker)

		c.send(s.queue, "unwanted")
		wanted := jms.NewTextMessage(marker)
		require.NoError(s.t, wanted.SetProperty("wanted", "yes"))
		require.NoError(s.t, c.Send(s.ctx, s.queue, wanted))
		if before := s.receiveUntil(selective, marker); choosy.Selector != "" {
			assert.NotContains(s.t, before, "unwanted")
		}

		c.send(temp, marker)
		s.receiveUntil(replies, marker)

		s.eventually("the prefetch fills", func() bool { return idle.Stats().Buffered >= 2 })
		_, err := other.ReceiveOne(s.ctx, backlog, jms.ConsumerConfig{}, nil)
		require.NoError(s.t, err)
		assert.Equal(s.t, 2, idle.Stats().Buffered)
	}
}
