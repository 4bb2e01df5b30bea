package database

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/dedupe"
	"github.com/gojms/gojms/dedupe/redisstore"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/internal/storetest"
)

func redisStore(t *testing.T, opts ...redisstore.Option) (*redisstore.Store, *redis.Client) {
	client := redis.NewClient(&redis.Options{Addr: servers.Shared(t, servers.Redis{}).Addr("redis")})
	t.Cleanup(func() { _ = client.Close() })
	store, err := redisstore.New(client, opts...)
	require.NoError(t, err)
	return store, client
}

func TestRedis(t *testing.T) {
	storetest.Dedupe(t, func(t *testing.T) dedupe.Store {
		store, _ := redisStore(t, redisstore.Prefix(servers.Unique(t)))
		return store
	})
}

func TestRedisClaimLastsAsLongAsItsHolder(t *testing.T) {
	const term = time.Second
	ctx, key := testkit.Context(t), servers.Unique(t)
	first, firstClient := redisStore(t, redisstore.Lease(term))
	second, _ := redisStore(t, redisstore.Lease(term))
	release, err := first.Claim(ctx, key, time.Hour)
	require.NoError(t, err)

	waiting, cancel := context.WithTimeout(ctx, 2*term)
	defer cancel()
	_, err = second.Claim(waiting, key, time.Hour)
	require.ErrorIs(t, err, context.DeadlineExceeded, "the lease is renewed")

	require.NoError(t, firstClient.Close()) // to Redis, its process has died
	takeover, err := second.Claim(ctx, key, time.Hour)
	require.NoError(t, err)
	require.NotNil(t, takeover, "the key is not marked")
	assert.NoError(t, takeover(ctx, true))
	assert.Error(t, release(ctx, false))
}
