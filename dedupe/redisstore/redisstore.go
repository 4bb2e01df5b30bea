// Package redisstore keeps the marks of package dedupe in Redis, through go-redis.
//
//	store, err := redisstore.New(redis.NewClient(&redis.Options{Addr: addr}))
//	listener.Handle(c, dest, handle, dedupe.Use(store))
//
// A running handler holds a lease on its message's key, and the mark replaces the lease once the
// handler's sends have committed. If its process dies, the lease lapses and the redelivery is handled.
// A message can be handled twice if the process dies just before the mark is written, if it cannot
// reach Redis for a whole lease, or if Redis loses or evicts the key.
package redisstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gojms/gojms/dedupe"
	"github.com/gojms/gojms/internal/lease"
)

// Store is a [dedupe.Store] in Redis. Each of its commands touches one key, so a cluster will do.
type Store struct {
	client redis.Scripter
	prefix string
	term   time.Duration
}

// Option is a setting for [New].
type Option func(*Store)

// Prefix sets how the store's keys start. The default is "gojms:dedupe:".
func Prefix(prefix string) Option { return func(s *Store) { s.prefix = prefix } }

// Lease sets how long the redelivery of a message waits if its handler's process has died. It does
// not limit a handler that lives. The default is 10 seconds.
func Lease(term time.Duration) Option { return func(s *Store) { s.term = term } }

// New returns a store that uses client, such as a [*redis.Client]. It does not dial.
func New(client redis.Scripter, opts ...Option) (*Store, error) {
	s := &Store{client: client, prefix: "gojms:dedupe:", term: 10 * time.Second}
	for _, opt := range opts {
		opt(s)
	}
	switch {
	case client == nil:
		return nil, errors.New("redisstore: the client is nil")
	case s.term < lease.Shortest:
		return nil, fmt.Errorf("redisstore: the lease must be at least %v, not %v", lease.Shortest, s.term)
	}
	return s, nil
}

// A key is the prefix, the format's version and the digest. Its value is done, or a claimant's token.
const version, done = "1:", "done"

var (
	// hold takes a free key or renews its own, and returns the value that the key then has.
	hold = redis.NewScript(`
		local value = redis.call('GET', KEYS[1])
		if value and value ~= ARGV[1] then return value end
		redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
		return ARGV[1]`)
	mark = redis.NewScript(`return redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])`)
	drop = redis.NewScript(`return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0`)
)

// Claim implements [dedupe.Store].
func (s *Store) Claim(ctx context.Context, key string, keep time.Duration) (dedupe.Release, error) {
	keys, token := []string{s.prefix + version + key}, rand.Text()
	take := func(ctx context.Context) (string, error) {
		return hold.Run(ctx, s.client, keys, token, s.term.Milliseconds()).Text()
	}
	for wait := time.Millisecond; ; wait = min(2*wait, 100*time.Millisecond) {
		value, err := take(ctx)
		if err != nil {
			return nil, fmt.Errorf("redis: %w", err)
		}
		if value == done {
			return nil, nil
		}
		if value == token {
			break
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}

	_, stop := lease.Keep(ctx, s.term, func(ctx context.Context) (bool, error) {
		value, err := take(ctx)
		return value == token, err
	})
	return func(ctx context.Context, handled bool) error {
		stop()
		if handled {
			return mark.Run(ctx, s.client, keys, done, keep.Milliseconds()).Err()
		}
		return drop.Run(ctx, s.client, keys, token).Err()
	}, nil
}
