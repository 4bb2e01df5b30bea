package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms/jms"
)

// deathMarks are the properties that ActiveMQ, RabbitMQ and this library give a dead letter.
var deathMarks = []string{
	"dlqDeliveryFailureCause", "originalExpiration", "originalDeliveryMode", "x-death",
	"x-first-death-queue", "x-first-death-reason", "x-first-death-exchange",
	"x-last-death-queue", "x-last-death-reason", "x-last-death-exchange",
}

// retrier decides which dead letters go back.
type retrier struct {
	sources []jms.Destination
	ids     []string
	// The dead letters that were chosen and had to stay.
	homeless, ofTopics int64
	// found holds those of ids that have been chosen.
	found []string
}

func newDLQRetryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retry [QUEUE]",
		Short: "Send dead letters back to where they came from",
		Long: `Send the messages that are now on a dead-letter queue, by default ActiveMQ.DLQ, back to their
sources. They keep their ids, and no longer expire. One that fails again stays for the next retry.

A topic's dead letter would reach every subscriber again, so it goes back only if --source or --id
names it. The exit code is 4 if such a message, or one whose source is unknown, has stayed, or if
an --id was not found.`,
		Example: `  gojms dlq retry
  gojms dlq retry --source orders --count 10 --yes
  gojms dlq retry DLQ.orders --id ID:host-1:1:1:1:7`,
		Args: arguments(0, 1),
	}
	var r retrier
	o := newOperation(cmd)
	sources := cmd.Flags().StringArray("source", nil, "only the dead letters of `DEST` (repeatable)")
	cmd.Flags().StringArrayVar(&r.ids, "id", nil, "only the dead letter with this `ID` (repeatable)")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if o.dest, err = deadLetterQueue(args); err != nil {
			return err
		}
		for _, arg := range *sources {
			d, err := parseDestination(arg)
			if err != nil {
				return err
			}
			r.sources = append(r.sources, d.Members()...)
		}
		question := func(which string) string {
			if len(r.sources)+len(r.ids) > 0 {
				return fmt.Sprintf("Retry %s, if of %v?", which, slices.Concat(*sources, r.ids))
			}
			return "Retry " + which + "?"
		}
		return cmp.Or(o.run(cmd, question, "retried", r.route), r.leftovers(o.source))
	}
	return cmd
}

func (r *retrier) route(m *jms.Message) (fate, error) {
	home := m.OriginalDestination()
	if len(r.sources) > 0 && !slices.Contains(r.sources, home) || len(r.ids) > 0 && !slices.Contains(r.ids, m.ID()) {
		return fate{skip: true}, nil
	}
	if len(r.ids) > 0 {
		r.found = append(r.found, m.ID())
	}
	switch {
	case home.IsZero() || home.IsTemporary() || home == m.Destination():
		r.homeless++
	case (!home.IsQueue() || home.IsComposite()) && len(r.sources)+len(r.ids) == 0:
		r.ofTopics++
	default:
		e, err := m.Envelope()
		e.OriginalDestination, e.Expiration = jms.Destination{}, time.Time{}
		revived := jms.NewMessage(e)
		for _, name := range deathMarks {
			revived.DeleteProperty(name)
		}
		return fate{copy: revived, to: home}, err
	}
	return fate{skip: true}, nil
}

func (r *retrier) leftovers(from *source) (err error) {
	if r.homeless > 0 {
		err = fmt.Errorf("left %s whose source is unknown or temporary: use move", messages(r.homeless))
	}
	if r.ofTopics > 0 {
		err = errors.Join(err, fmt.Errorf("left %s that would reach several receivers again: name the topic with --source", messages(r.ofTopics)))
	}
	for _, id := range r.ids {
		if !slices.Contains(r.found, id) && !from.reached(int64(len(r.found))) {
			err = errors.Join(err, fmt.Errorf("found no dead letter %q to retry on %s", id, from.dest))
		}
	}
	if err == nil {
		return nil
	}
	return codedError{exitIncomplete, err}
}
