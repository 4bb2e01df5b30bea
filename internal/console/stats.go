package console

import (
	"time"

	"github.com/gojms/gojms/mqtest"
)

// maxJobs is how many scheduled jobs are listed, the next ones first.
const maxJobs = 1000

type stats struct {
	URL         string        `json:"url"`
	Connections int           `json:"connections"`
	Scheduled   int           `json:"scheduled"`
	Queues      []destination `json:"queues"`
	Topics      []destination `json:"topics"`
	Subscribers []subscriber  `json:"subscribers"`
	Jobs        []job         `json:"jobs"`
}

type destination struct {
	Destination string `json:"destination"`
	Pending     int    `json:"pending"`
	InFlight    int    `json:"inFlight"`
	Consumers   int    `json:"consumers"`
	Enqueued    int64  `json:"enqueued"`
	Dequeued    int64  `json:"dequeued"`
	Expired     int64  `json:"expired"`
	DeadLetters bool   `json:"deadLetters"`
}

type subscriber struct {
	Destination string `json:"destination"`
	ClientID    string `json:"clientId"`
	Durable     string `json:"durable"`
	Selector    string `json:"selector"`
	Active      bool   `json:"active"`
	Prefetch    int    `json:"prefetch"`
	Pending     int    `json:"pending"`
	InFlight    int    `json:"inFlight"`
	Dequeued    int64  `json:"dequeued"`
}

type job struct {
	ID           string `json:"id"`
	Destination  string `json:"destination"`
	Next         string `json:"next"`
	PeriodMillis int64  `json:"periodMillis"`
	Repeat       int    `json:"repeat"`
	Cron         string `json:"cron"`
}

func newStats(url string, s mqtest.Snapshot) stats {
	return stats{
		URL: url, Connections: s.Connections, Scheduled: len(s.Jobs),
		Queues: each(s.Queues, newDestination), Topics: each(s.Topics, newDestination),
		Subscribers: each(s.Subscribers, newSubscriber), Jobs: each(s.Jobs[:min(len(s.Jobs), maxJobs)], newJob),
	}
}

func newDestination(s mqtest.Stats) destination {
	return destination{
		Destination: s.Destination.String(), Pending: s.Pending, InFlight: s.InFlight, Consumers: s.Consumers,
		Enqueued: s.Enqueued, Dequeued: s.Dequeued, Expired: s.Expired, DeadLetters: s.DeadLetters,
	}
}

func newSubscriber(s mqtest.Subscriber) subscriber {
	return subscriber{
		Destination: s.Destination.String(), ClientID: s.ClientID, Durable: s.Durable, Selector: s.Selector,
		Active: s.Active, Prefetch: s.Prefetch, Pending: s.Pending, InFlight: s.InFlight, Dequeued: s.Dequeued,
	}
}

func newJob(j mqtest.Job) job {
	return job{
		ID: j.ID, Destination: j.Destination.String(), Next: stamp(j.Next),
		PeriodMillis: j.Period.Milliseconds(), Repeat: j.Repeat, Cron: j.Cron,
	}
}

// stamp writes even the years past 9999 that a client can ask for, which time.Time's JSON refuses.
func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// each converts a list. The result is never nil, so that its JSON is a list.
func each[A, B any](list []A, convert func(A) B) []B {
	out := make([]B, len(list))
	for i, v := range list {
		out[i] = convert(v)
	}
	return out
}
