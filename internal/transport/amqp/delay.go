package amqp

import (
	"fmt"
	"iter"
	"strconv"

	amqp091 "github.com/rabbitmq/amqp091-go"
)

// A delayed message waits out each decimal digit of its milliseconds in a queue that has just that
// time to live: 2,500 ms is 2,000 in one and 500 in the next. All of a queue's messages wait equally
// long, so none holds up another, and any delay can be had from fewer than a hundred queues.
//
// Each decimal place has a headers exchange, which routes by a header that holds the digit. Its
// queues dead-letter to the exchange of the next lower place, which is also its alternate, for a
// digit of 0. The last is dueExchange, which leads to the real destinations. The routing key is
// never touched. These are quorum queues, because only those dead-letter with confirms.
//
// The broker keeps these names and arguments, so they are final.
const (
	delayPrefix = "gojms.delay."

	// A headers exchange ignores headers that start with "x-".
	headerDelayPrefix = "gojms-delay-"
	headerDelayTarget = headerDelayPrefix + "to"

	// maxDelay, in milliseconds, is the most that eleven places hold: about 3 years.
	maxDelay = 1e11 - 1
)

// digits yields the unit and digit of each place of a delay, from the lowest.
func digits(delay int64) iter.Seq2[int64, int64] {
	return func(yield func(unit, digit int64) bool) {
		for unit := int64(1); unit <= delay; unit *= 10 {
			if !yield(unit, delay/unit%10) {
				return
			}
		}
	}
}

func delayExchange(unit int64) string {
	if unit == 0 {
		return dueExchange
	}
	return delayPrefix + "by-" + strconv.FormatInt(unit, 10) + "ms"
}

func delayQueue(wait int64) string { return delayPrefix + strconv.FormatInt(wait, 10) + "ms" }

func digitHeader(unit, digit int64) (name, value string) {
	return headerDelayPrefix + strconv.FormatInt(unit, 10), strconv.FormatInt(digit, 10)
}

// postpone sends the message by way of the delay queues.
func (out *publication) postpone(delay int64) error {
	switch to := out.target; {
	case delay > maxDelay:
		return fmt.Errorf("the delay is %d ms, and the limit on RabbitMQ is %d", delay, int64(maxDelay))
	case to.mandatory && to.queue == 0:
		return unsupported("way to tell whether a delayed message will reach a queue: leave out Mandatory")
	}
	out.delay, out.target.delayed, out.mandatory = delay, true, true
	out.setHeader(headerDelayTarget, out.target.dueLabel())
	for unit, digit := range digits(delay) {
		if digit > 0 {
			name, value := digitHeader(unit, digit)
			out.exchange = delayExchange(unit)
			out.setHeader(name, value)
		}
	}
	return nil
}

func (t *topology) hasDelay(delay int64) bool {
	for unit, digit := range digits(delay) {
		if digit > 0 && !t.delayParts[delayQueue(unit*digit)] {
			return false
		}
	}
	return true
}

// declareDelay declares what a delay passes through, from the end of its way to the start.
func (t *topology) declareDelay(delay int64) error {
	err := t.once(dueExchange, t.declareDue)
	for unit, digit := range digits(delay) {
		if err == nil {
			err = t.once(delayExchange(unit), func() error { return t.declareHeadersExchange(delayExchange(unit), delayExchange(unit/10)) })
		}
		if err == nil && digit > 0 {
			err = t.once(delayQueue(unit*digit), func() error { return t.declareWait(unit, digit) })
		}
	}
	return err
}

func (t *topology) once(part string, declare func() error) error {
	if t.delayParts[part] {
		return nil
	}
	if err := declare(); err != nil {
		return fmt.Errorf("declare %s, for delayed messages: %w", part, err)
	}
	t.delayParts[part] = true
	return nil
}

func (t *topology) declareHeadersExchange(name, alternate string) error {
	return t.declareExchange(name, amqp091.ExchangeHeaders, amqp091.Table{"alternate-exchange": alternate})
}

func (t *topology) declareWait(unit, digit int64) error {
	queue := delayQueue(unit * digit)
	err := t.createQueue(queue, amqp091.Table{
		queueType:                "quorum",
		"x-message-ttl":          unit * digit,
		deadLetterExchange:       delayExchange(unit / 10),
		"x-dead-letter-strategy": "at-least-once",
		"x-overflow":             "reject-publish", // which at-least-once requires
	})
	if err != nil {
		return err
	}
	name, value := digitHeader(unit, digit)
	return t.bind(queue, delayExchange(unit), "", amqp091.Table{"x-match": "all", name: value})
}
