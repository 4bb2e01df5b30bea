// Package schedule knows what ActiveMQ's scheduler accepts. A client must check before it sends: the
// broker reads a transaction's schedules only after the commit, and hangs up on a bad STOMP header.
package schedule

import (
	"fmt"
	"strconv"
	"strings"
)

// The scheduler's properties.
const (
	Delay  = "AMQ_SCHEDULED_DELAY"
	Period = "AMQ_SCHEDULED_PERIOD"
	Repeat = "AMQ_SCHEDULED_REPEAT"
	Cron   = "AMQ_SCHEDULED_CRON"
	// JobID marks a message that the scheduler has delivered, and will not schedule again.
	JobID = "scheduledJobId"
)

// PropertyValue returns a property's value in the type that the scheduler needs: a number, or else the text.
func PropertyValue(name, text string) (any, error) {
	switch name {
	case Delay, Period:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= 0 {
			return n, nil
		}
	case Repeat:
		if n, err := strconv.ParseInt(text, 10, 32); err == nil && n >= 0 {
			return int32(n), nil
		}
	case Cron:
		return text, CheckCron(text)
	default:
		return text, nil
	}
	return nil, fmt.Errorf("%s must be a whole number, not negative and not too large: %.40q", name, text)
}

// cronRanges are what ActiveMQ allows in each field, which for some is one more than makes sense.
var cronRanges = [...][2]int{{0, 60}, {0, 24}, {1, 32}, {1, 12}, {0, 6}}

// CheckCron reports a cron expression that ActiveMQ would refuse.
func CheckCron(expression string) error {
	fields := strings.Fields(expression)
	if len(fields) != len(cronRanges) {
		return fmt.Errorf("cron expression %.80q needs five fields: minute, hour, day, month and weekday", expression)
	}
	for i, field := range fields {
		if low, high := cronRanges[i][0], cronRanges[i][1]; !validCronField(field, low, high) {
			return fmt.Errorf("cron expression %.80q: ActiveMQ needs numbers from %d to %d in place of %.20q", expression, low, high, field)
		}
	}
	return nil
}

// validCronField reports whether a field picks at least one number, and none out of range.
// A step keeps the numbers that it divides.
func validCronField(field string, low, high int) (picks bool) {
	list, divisor, stepped := strings.Cut(field, "/")
	step, err := strconv.Atoi(divisor)
	if !stepped {
		step = 1
	} else if err != nil || step <= 0 {
		return false
	}
	for item := range strings.SplitSeq(list, ",") {
		first, last := low, high
		if item != "*" && item != "?" {
			from, to, isRange := strings.Cut(item, "-")
			if !isRange {
				to = from
			}
			var firstErr, lastErr error
			first, firstErr = strconv.Atoi(from)
			last, lastErr = strconv.Atoi(to)
			if firstErr != nil || lastErr != nil || first < low || last > high {
				return false
			}
		}
		picks = picks || last >= 0 && last-last%step >= first
	}
	return picks
}
