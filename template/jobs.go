package template

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/gojms/gojms/internal/schedule"
	"github.com/gojms/gojms/internal/timeout"
	"github.com/gojms/gojms/jms"
)

// Job is a message that the broker's scheduler holds.
type Job struct {
	// ID is for [Template.CancelJob]. Each delivery carries it as the property scheduledJobId.
	ID          string
	Destination jms.Destination
	// Schedule is what the sender asked for, not what is left of it.
	Schedule jms.Schedule
	// Message is a copy, with the job's body and properties.
	Message *jms.Message
}

var schedulerManagement = jms.Topic("ActiveMQ.Scheduler.Management")

const propertyAction = "AMQ_SCHEDULER_ACTION"

// Jobs lists all of the broker's scheduled messages, whoever sent them. Only ActiveMQ can, with its
// scheduler on; elsewhere the error matches [jms.ErrUnsupported]. If ctx has no deadline it waits
// 30 s at most. The broker leaves out a job that is older than its message's [TTL].
func (t *Template) Jobs(ctx context.Context) ([]Job, error) {
	ctx, cancel := timeout.Default(t.conn.WithoutTx(ctx), defaultWait)
	defer cancel()
	jobs, err := t.jobs(ctx)
	if err != nil {
		return nil, fmt.Errorf("list scheduled jobs: %w", err)
	}
	return jobs, nil
}

func (t *Template) jobs(ctx context.Context) ([]Job, error) {
	if err := t.checkScheduler(ctx); err != nil {
		return nil, err
	}
	queue, err := t.conn.TempQueue(ctx)
	if err != nil {
		return nil, err
	}
	defer t.conn.DeleteTemp(ctx, queue) //nolint:errcheck // at worst it goes with the connection
	session, consumer, err := subscribe(ctx, t.conn, queue, "")
	if err != nil {
		return nil, err
	}
	defer session.Close(ctx)

	listing, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	defer t.conn.Watch(func(e jms.Event) {
		if e.Kind == jms.EventInterrupted { // and took part of the list with it
			fail(jms.ErrDisconnected)
		}
	})()
	// The broker has queued every job before it confirms the request, so a marker sent after that
	// ends the list. A long list can fill the queue, which must therefore be read meanwhile.
	go func() {
		request := jms.NewEmptyMessage()
		request.SetReplyTo(queue)
		err := t.manage(listing, "BROWSE", request)
		if err == nil {
			err = t.confirm(listing, queue, jms.NewEmptyMessage())
		}
		if err != nil {
			fail(err)
		}
	}()
	var jobs []Job
	for {
		msg, err := consumer.Receive(listing)
		if err := cmp.Or(context.Cause(listing), err); err != nil {
			return nil, err
		}
		job := jobOf(msg)
		if job.ID == "" {
			return jobs, nil
		}
		jobs = append(jobs, job)
	}
}

func jobOf(msg *jms.Message) Job {
	text := func(name string) string { // over STOMP, numbers are strings too
		if value, ok := msg.Property(name); ok && value != nil {
			return fmt.Sprint(value)
		}
		return ""
	}
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(text(name), 10, 64) // zero if it is absent
		return n
	}
	return Job{
		ID:          text(schedule.JobID),
		Destination: msg.OriginalDestination(),
		Message:     msg,
		Schedule: jms.Schedule{
			Delay:  time.Duration(number(schedule.Delay)) * time.Millisecond,
			Period: time.Duration(number(schedule.Period)) * time.Millisecond,
			Repeat: int(number(schedule.Repeat)),
			Cron:   text(schedule.Cron),
		},
	}
}

// CancelJob removes a scheduled message, on the terms of [Template.Jobs] and outside any
// transaction. It is no error if the job has gone.
func (t *Template) CancelJob(ctx context.Context, id string) error {
	if id == "" {
		return errors.New("cancel a scheduled job: the id is empty")
	}
	ctx, cancel := timeout.Default(t.conn.WithoutTx(ctx), defaultWait)
	defer cancel()
	request := jms.NewEmptyMessage()
	err := cmp.Or(request.SetProperty(schedule.JobID, id), t.checkScheduler(ctx))
	if err == nil {
		err = t.manage(ctx, "REMOVE", request)
	}
	if err != nil {
		return fmt.Errorf("cancel scheduled job %.200q: %w", id, err)
	}
	return nil
}

func (t *Template) checkScheduler(ctx context.Context) error {
	caps, err := t.conn.Capabilities(ctx)
	switch {
	case err != nil:
		return err
	case !caps.Recurring:
		return fmt.Errorf("%w: %s over %s has no scheduler to manage", jms.ErrUnsupported, caps.System, caps.Protocol)
	}
	return t.conn.Exec(ctx, &jms.CheckScheduler{})
}

func (t *Template) manage(ctx context.Context, action string, request *jms.Message) error {
	if err := request.SetProperty(propertyAction, action); err != nil {
		return err
	}
	return t.confirm(ctx, schedulerManagement, request)
}

// confirm sends msg and waits for the broker, even if the connection's sends are unconfirmed.
func (t *Template) confirm(ctx context.Context, dest jms.Destination, msg *jms.Message) error {
	msg.SetPersistent(false)
	return t.conn.SendConfirmed(ctx, dest, msg)
}
