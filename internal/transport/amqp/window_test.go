package amqp

import (
	"testing"
	"testing/synctest"

	amqp091 "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
)

func TestAHandOverKeepsTheOrderOfTags(t *testing.T) {
	holding := func(tags []uint64) chan amqp091.Delivery {
		deliveries := make(chan amqp091.Delivery, len(tags))
		for _, tag := range tags {
			deliveries <- amqp091.Delivery{DeliveryTag: tag}
		}
		return deliveries
	}
	for name, c := range map[string]struct{ old, next, want []uint64 }{
		"interleaved":                        {old: []uint64{1, 4}, next: []uint64{2, 3, 5}, want: []uint64{1, 2, 3, 4}},
		"one dropped, and an idle successor": {old: []uint64{2, 3}, want: []uint64{2, 3}},
		"one dropped, and a busy successor":  {old: []uint64{2, 4, 6}, next: []uint64{3, 7}, want: []uint64{2, 3, 4, 6, 7}},
	} {
		synctest.Test(t, func(t *testing.T) {
			left := holding(c.old)
			close(left)
			var got []uint64
			handOver(0, &consumer{deliveries: left}, &consumer{deliveries: holding(c.next)}, func(_ *consumer, d *amqp091.Delivery) {
				got = append(got, d.DeliveryTag)
			})
			assert.Equal(t, c.want, got, name)
		})
	}
}
