package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/gojms/gojms/internal/msgjson"
	"github.com/gojms/gojms/jms"
)

// headerFlags are the flags of send that set headers and properties. Only those that are given
// apply, so that a message from --json keeps the rest of its own.
type headerFlags struct {
	flags *pflag.FlagSet

	priority                               int
	ttl                                    time.Duration
	schedule                               jms.Schedule
	nonPersistent                          bool
	correlationID, replyTo, jmsType, group string
	properties                             []string

	// setters holds a function for each flag that was given.
	setters []func(*jms.Message) error
}

func (h *headerFlags) define(flags *pflag.FlagSet) {
	h.flags = flags
	flags.StringArrayVarP(&h.properties, "property", "p", nil, "set a string property `NAME=VALUE`, or NAME:TYPE=VALUE with "+msgjson.Types)
	flags.IntVar(&h.priority, "priority", jms.DefaultPriority, "the priority, from 0 to 9")
	flags.DurationVar(&h.ttl, "ttl", 0, "expire after this long; 0 is never")
	flags.DurationVar(&h.schedule.Delay, "delay", 0, "deliver after this long")
	flags.BoolVar(&h.nonPersistent, "non-persistent", false, "let a restart of the broker lose the messages")
	flags.StringVar(&h.correlationID, "correlation-id", "", "the JMSCorrelationID")
	flags.StringVar(&h.replyTo, "reply-to", "", "the `DEST` for replies")
	flags.StringVar(&h.jmsType, "type", "", "the JMSType")
	flags.StringVar(&h.group, "group", "", "the JMSXGroupID")
	for _, name := range []string{"correlation-id", "reply-to", "type", "group"} { // empty clears the header
		_ = flags.SetAnnotation(name, mayBeEmpty, nil) // fails only for an unknown flag
	}
}

// check reads the flags, and tries them on a message so that a bad one is found before any input.
func (h *headerFlags) check() (err error) {
	var replyTo jms.Destination
	if h.replyTo != "" {
		if replyTo, err = parseDestination(h.replyTo); err != nil {
			return err
		}
	}
	for name, set := range map[string]func(*jms.Message) error{
		"priority":       func(m *jms.Message) error { return m.SetPriority(h.priority) },
		"ttl":            func(m *jms.Message) error { return m.SetTTL(h.ttl) },
		"delay":          func(m *jms.Message) error { return m.SetSchedule(h.schedule) },
		"non-persistent": setter((*jms.Message).SetPersistent, !h.nonPersistent),
		"correlation-id": setter((*jms.Message).SetCorrelationID, h.correlationID),
		"reply-to":       setter((*jms.Message).SetReplyTo, replyTo),
		"type":           setter((*jms.Message).SetType, h.jmsType),
		"group":          setter((*jms.Message).SetGroupID, h.group),
	} {
		if h.flags.Changed(name) {
			h.setters = append(h.setters, set)
		}
	}
	for _, arg := range h.properties {
		name, value, err := parseProperty(arg)
		if err != nil {
			return usageError("--property %.80s: %w", arg, err)
		}
		h.setters = append(h.setters, func(m *jms.Message) error { return m.SetProperty(name, value) })
	}
	if err := h.apply(jms.NewEmptyMessage()); err != nil {
		return codedError{exitUsage, err}
	}
	return nil
}

func setter[T any](set func(*jms.Message, T), value T) func(*jms.Message) error {
	return func(m *jms.Message) error {
		set(m, value)
		return nil
	}
}

func parseProperty(arg string) (name string, value any, err error) {
	name, text, ok := strings.Cut(arg, "=")
	if !ok {
		return "", nil, errors.New("write NAME=VALUE or NAME:TYPE=VALUE")
	}
	name, javaType, typed := strings.CutLast(name, ":")
	if !typed {
		return name, text, nil
	}
	value, err = msgjson.ParseValue(javaType, text)
	return name, value, err
}

func (h *headerFlags) apply(m *jms.Message) error {
	for _, set := range h.setters {
		if err := set(m); err != nil {
			return err
		}
	}
	return nil
}
