package redisstore_test

import (
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gojms/gojms/dedupe/redisstore"
)

// The tests that need a Redis server are in the integration module.
func ExampleNew() {
	client := redis.NewClient(&redis.Options{Addr: "127.0.0.1:6379"}) // it dials on first use
	defer client.Close()

	_, err := redisstore.New(client, redisstore.Prefix("billing:"), redisstore.Lease(30*time.Second))
	fmt.Println(err)
	_, err = redisstore.New(client, redisstore.Lease(30))
	fmt.Println(err)
	// Output:
	// <nil>
	// redisstore: the lease must be at least 100ms, not 30ns
}
