package broker

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/robfig/cron/v3"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/schedule"
)

const (
	schedulerManagement = "ActiveMQ.Scheduler.Management"
	maxRepeat           = 1000
)

// job is a scheduled message. Times are in milliseconds.
type job struct {
	id    string
	msg   *message // as it was sent
	order int64    // breaks ties between jobs that are due together
	slot  int

	due, delay, period int64
	repeat             int64 // the deliveries left after the next; below 0 there is no end
	cron               string
	// renumber gives each delivery an id of its own, so that it is not taken for a duplicate.
	renumber bool
}

type byDue struct{}

func (byDue) slot(j *job) *int    { return &j.slot }
func (byDue) less(a, b *job) bool { return compareJobs(a, b) < 0 }

func compareJobs(a, b *job) int {
	return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.order, b.order))
}

// divertToScheduler takes a message that is scheduled, or that manages the scheduler.
func (b *Broker) divertToScheduler(m *message, properties map[string]any, tx *transaction) (taken bool, err error) {
	switch {
	case b.config.NoScheduler:
		return false, nil
	case strings.EqualFold(m.Destination.Name, schedulerManagement):
		return true, b.manageJobs(m, properties)
	case len(properties) == 0 || properties[schedule.JobID] != nil,
		properties[schedule.Delay] == nil && properties[schedule.Period] == nil && properties[schedule.Cron] == nil:
		return false, nil
	}
	j, err := newJob(m, properties)
	switch {
	case err != nil:
	case tx != nil:
		tx.jobs = append(tx.jobs, j)
	default:
		b.schedule(j)
	}
	return true, err
}

func newJob(m *message, properties map[string]any) (*job, error) {
	if _, err := members(m.Destination); err != nil { // at its time, nobody would be there to tell
		return nil, err
	}
	j := &job{msg: m}
	var errs [3]error
	j.period, errs[0] = number(properties, schedule.Period, 64)
	j.delay, errs[1] = number(properties, schedule.Delay, 64)
	j.repeat, errs[2] = number(properties, schedule.Repeat, 32)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	if j.repeat > maxRepeat {
		return nil, throw(classMessageFormat, "The scheduled repeat value is too large")
	}
	if spec := properties[schedule.Cron]; spec != nil && spec != "" {
		j.cron, _ = spec.(string)
		if _, err := nextCron(j.cron); err != nil {
			return nil, throw(classMessageFormat, "%s %q: %v", schedule.Cron, j.cron, err)
		}
	}
	j.renumber = j.repeat != 0 || j.cron != ""
	return j, nil
}

// number reads a property that Java would convert to an integer of the given size.
func number(properties map[string]any, key string, bits int) (int64, error) {
	switch v := properties[key].(type) {
	case nil:
		return 0, nil
	case int8:
		return int64(v), nil
	case int16:
		return int64(v), nil
	case int32:
		return int64(v), nil
	case int64:
		if bits == 64 {
			return v, nil
		}
	case string:
		n, err := strconv.ParseInt(v, 10, bits)
		if err != nil {
			return 0, throw(classNumberFormat, "For input string: %q", v)
		}
		return n, nil
	}
	return 0, throw(classMessageFormat, "%s must be a %d-bit integer, not %T", key, bits, properties[key])
}

// nextCron returns when a five-field expression next fires.
func nextCron(spec string) (int64, error) {
	fields := strings.Fields(spec)
	if len(fields) != 5 || strings.ContainsFunc(spec, unicode.IsLetter) { // ActiveMQ knows no names of days or months
		return 0, errors.New("a cron expression has five fields of numbers")
	}
	schedule, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(strings.Join(fields, " "))
	if err != nil {
		return 0, err
	}
	next := schedule.Next(time.Now())
	if next.IsZero() {
		return 0, errors.New("there is no such date")
	}
	return next.UnixMilli(), nil
}

// later adds a wait to a time, without overflow.
func later(t, wait int64) int64 { return t + min(max(0, wait), math.MaxInt64-1-t) }

// schedule starts a new job's wait.
func (b *Broker) schedule(j *job) {
	j.id = b.ownMessageID().String()
	start := time.Now().Add(time.Millisecond - 1).UnixMilli() // rounded up, so that no job is early
	if j.cron != "" {
		start, _ = nextCron(j.cron)
	}
	j.due = later(start, cmp.Or(max(0, j.delay), j.period))
	b.sequence++
	j.order = b.sequence
	b.addJob(j)
	b.disk.putJob(j)
}

func (b *Broker) addJob(j *job) {
	b.jobs[j.id] = j
	b.agenda.add(j)
}

func (b *Broker) removeJob(j *job) {
	delete(b.jobs, j.id)
	b.agenda.remove(j)
	b.disk.deleteJob(j.id)
}

func (b *Broker) runJobs() {
	t := now()
	for j := b.agenda.top(); j != nil && j.due <= t; j = b.agenda.top() {
		if j.cron != "" && j.repeat != 0 { // each tick starts a series
			b.schedule(&job{msg: j.msg, delay: j.delay, period: j.period, repeat: j.repeat, renumber: true})
		} else {
			b.fire(j, t)
		}
		switch {
		case j.cron != "":
			j.due, _ = nextCron(j.cron)
		case j.repeat != 0:
			j.repeat = max(-1, j.repeat-1)
			j.due = later(t, max(1, j.period))
		}
		if j.due <= t {
			b.removeJob(j)
			continue
		}
		b.agenda.fix(j)
		b.disk.putJob(j)
	}
}

func (b *Broker) fire(j *job, t int64) {
	m := j.msg.clone()
	m.TransactionID = openwire.TransactionID{}
	if j.renumber {
		m.MessageID = b.ownMessageID()
	}
	m.editProperties(map[string]any{schedule.JobID: j.id},
		schedule.Delay, schedule.Period, schedule.Repeat, schedule.Cron)
	if m.Timestamp > 0 && m.Expiration > m.Timestamp && t > m.Timestamp { // the time to live starts again
		m.Timestamp, m.Expiration = t, later(t, m.Expiration-m.Timestamp)
	}
	b.publishOrLog(m)
}

func (b *Broker) sortedJobs() []*job { return slices.SortedFunc(maps.Values(b.jobs), compareJobs) }

func (b *Broker) manageJobs(request *message, properties map[string]any) error {
	const startKey, endKey = "ACTION_START_TIME", "ACTION_END_TIME"
	action := properties["AMQ_SCHEDULER_ACTION"]
	if action == "REMOVE" {
		if id, _ := properties[schedule.JobID].(string); b.jobs[id] != nil {
			b.removeJob(b.jobs[id])
		}
		return nil
	}
	jobs := b.sortedJobs()
	if properties[startKey] != nil && properties[endKey] != nil {
		start, startErr := number(properties, startKey, 64)
		end, endErr := number(properties, endKey, 64)
		if err := cmp.Or(startErr, endErr); err != nil {
			return err
		}
		jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.due < start || j.due > end })
	}
	for _, j := range jobs {
		switch {
		case action == "REMOVEALL":
			b.removeJob(j)
		case action == "BROWSE" && request.ReplyTo != name{}:
			m := j.msg.redirect(request.ReplyTo)
			m.editProperties(map[string]any{schedule.JobID: j.id})
			b.publishOrLog(b.asAdvisory(m))
		}
	}
	return nil
}
