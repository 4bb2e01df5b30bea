package jms

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// job is what one caller wants one answer for: a message, a batch or a transaction.
type job struct {
	sends  []*outgoing
	single [1]*outgoing // backs sends, for most jobs
	blank  *outgoing    // left from its last use, for the first of sends
	acks   []*delivery
	dest   Destination // of the first send
	others uint64      // a bit for each of the other destinations, by its hash
	size   int

	manner
	transaction bool  // is the user's own transaction, and so is never sent again once in doubt
	began       *link // the main link when that transaction began, if there was one
	alone       bool  // shares no commit

	lane    *lane
	queued  time.Time
	timeout time.Duration // from queued, or 0 for none
	patient bool          // waits however long the broker takes

	written  bool // its present attempt can take effect
	doubt    bool // an earlier attempt may have
	finished bool // has its outcome, though the broker may still be working on it
	streamed bool // is on the stream and unanswered
	clean    bool // succeeded, and was never in doubt
	awaited  bool // its caller waits for result

	// The outcome goes to one of these, or to the callback.
	result chan error  // for a caller that waits
	then   func(error) // for the connection itself, with the lock held
	ticket uint64
	// watched is the context of a caller that leaves it to the connection's [vigil].
	watched context.Context
	// calling is the link on which the caller has made the send itself, and may be reading.
	calling *link
	// gathered is set if the pipeline waits for this job's caller to wake.
	gathered bool

	// A job with a home goes back there once its holders have let go: the connection, and a caller
	// that waits. The connection does so only after a clean answer, since otherwise a link may still have it.
	home    *sync.Pool
	holders atomic.Int32
}

// manner is how a caller has asked for messages to be sent.
type manner struct {
	callback    func(error) // of an asynchronous job, if it has one
	atomic      bool        // needs a transaction, even on its own
	async       bool
	unconfirmed bool
}

func (c *Connection) newJob() *job {
	j, ok := c.spareJobs.Get().(*job)
	if !ok {
		j = new(job)
	}
	j.holders.Store(1)
	j.home, j.sends = &c.spareJobs, j.single[:0]
	return j
}

// newOutgoing returns one for j to send, which may hold an earlier message.
func (j *job) newOutgoing() *outgoing {
	o := j.blank
	if j.blank = nil; o == nil {
		o = spareOutgoing.Get().(*outgoing)
	}
	return o
}

func (j *job) letGo() {
	if home := j.home; home != nil && j.holders.Add(-1) == 0 {
		result, blank := j.result, j.blank
		*j = job{}
		j.result, j.blank = result, blank
		home.Put(j)
	}
}

// windowed reports whether the caller does not wait, so that the send window must bound the job.
func (j *job) windowed() bool { return j.async || j.unconfirmed }

// scheduled reports whether the job has a scheduled message. The broker stores that only after the
// commit, so such a job shares none, and a commit of it that is in doubt cannot be repeated safely.
func (j *job) scheduled() bool {
	return slices.ContainsFunc(j.sends, func(o *outgoing) bool { return o.scheduled })
}

// obstacle returns why the job can no longer be sent, or nil. The main link may be nil.
func (j *job) obstacle(main *link) error {
	if j.began != nil && j.began.ended() {
		return j.began.lostErr()
	}
	if slices.ContainsFunc(j.acks, func(d *delivery) bool { return d.state != settling }) {
		return ErrStale
	}
	if main != nil {
		for _, o := range j.sends {
			if err := o.check(&main.info.Capabilities); err != nil {
				return err
			}
		}
	}
	return nil
}

// finish gives the job its outcome, unless it has one. A nil cause is success.
func (j *job) finish(cause error) {
	if j.finished {
		return
	}
	j.finished = true
	c := j.lane.pipe.conn
	if c.outbound.jobs--; c.outbound.jobs == 0 {
		c.outbound.idle.broadcast()
	}
	if cause != nil && j.calling != nil {
		j.calling.raw.Submit(&Ping{}, nil) // ends the call
	}
	err := j.failure(cause)
	switch {
	case j.awaited:
		j.result <- err
	case j.then != nil:
		j.then(err)
	default:
		c.leaveWindow(j, err)
	}
}

// await waits for the job's outcome, which the end of ctx hastens.
func (j *job) await(ctx context.Context) error {
	select {
	case err := <-j.result:
		return err
	case <-ctx.Done():
	}
	c := j.lane.pipe.conn
	c.mu.Lock()
	j.abandon(ctx)
	c.mu.Unlock()
	return <-j.result
}

// abandon finishes the job because its caller's context has ended.
func (j *job) abandon(ctx context.Context) { j.finish(j.lane.pipe.conn.explain(contextErr(ctx))) }

// answered finishes the job with the answer to its present attempt.
func (j *job) answered(err error) {
	j.written = false
	j.finish(err)
	if j.clean = err == nil && !j.doubt; j.clean { // a link that was lost may still be reading them
		for _, o := range j.sends {
			if j.blank == nil && j.home != nil {
				j.blank = o
			} else {
				spareOutgoing.Put(o)
			}
		}
		clear(j.sends)
	}
}

// failure turns a cause into the error that the job's caller gets.
func (j *job) failure(cause error) error {
	if cause == nil {
		return nil
	}
	err := &outcomeError{outcome: ErrNotSent, cause: cause}
	switch {
	case j.written || j.doubt || errors.Is(cause, ErrOutcomeUnknown):
		err.outcome = ErrOutcomeUnknown
	case j.transaction:
		err.outcome = ErrRolledBack
	case errors.Is(cause, ErrRefused) && !errors.Is(cause, ErrDisconnected) && !errors.Is(cause, ErrNotSent):
		err.outcome = ErrRefused
	}
	switch {
	case j.transaction:
		return fmt.Errorf("commit: %w", err)
	case j.dest.IsZero():
		return fmt.Errorf("send: %w", err)
	}
	return fmt.Errorf("send to %.200s: %w", j.dest, err)
}

// outcomeError matches one outcome and no other, whatever its cause matches.
type outcomeError struct{ outcome, cause error }

func (e *outcomeError) Error() string {
	if e.outcome != ErrRefused && errors.Is(e.cause, e.outcome) { //nolint:errorlint // always a bare sentinel
		return e.cause.Error()
	}
	return e.outcome.Error() + ": " + e.cause.Error()
}

func (e *outcomeError) Is(target error) bool {
	switch target {
	case e.outcome:
		return true
	case ErrRefused: // a rollback keeps its reason
		return e.outcome == ErrRolledBack && errors.Is(e.cause, target)
	case ErrNotSent, ErrOutcomeUnknown, ErrRolledBack:
		return false
	}
	return errors.Is(e.cause, target)
}

func (e *outcomeError) As(target any) bool { return errors.As(e.cause, target) }
