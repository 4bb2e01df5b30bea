package store_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
	"go.uber.org/goleak"

	"github.com/gojms/gojms/internal/broker/store"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerEnv); dir != "" {
		writeUntilKilled(dir)
	}
	goleak.VerifyTestMain(m)
}

func open(tb testing.TB, dir string) (*store.Store, *store.Contents) {
	tb.Helper()
	s, contents, err := store.Open(tb.Context(), dir, nil)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = s.Close() })
	return s, contents
}

func write(s *store.Store, b *store.Batch) error {
	done := make(chan error)
	s.Submit(b, func(err error) { done <- err })
	return <-done
}

func file(dir string) string { return filepath.Join(dir, "gojms.db") }

// withBolt runs f on the file of a closed store.
func withBolt(t *testing.T, dir string, writable bool, f func(*bolt.Tx) error) {
	t.Helper()
	db, err := bolt.Open(file(dir), 0, &bolt.Options{NoFreelistSync: true})
	require.NoError(t, err)
	if writable {
		require.NoError(t, db.Update(f))
	} else {
		require.NoError(t, db.View(f))
	}
	require.NoError(t, db.Close())
}

func TestContentsSurviveReopening(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "folder")
	r := rand.New(rand.NewPCG(1, 1))
	messages := map[uint64]store.Message{}
	want := &store.Contents{Subscriptions: map[string][]byte{}, Jobs: map[string][]byte{}, Producers: map[string]int64{}}
	ids := []string{"", "a", "b", "c", strings.Repeat("long", 10000)}
	var keys []uint64
	for range 5 {
		s, got := open(t, dir)
		require.Equal(t, want, got)
		var b store.Batch
		for range 1500 {
			id := ids[r.IntN(len(ids))]
			data := bytes.Repeat([]byte{byte(r.Int())}, []int{0, 10, 300, 1000, 5000}[r.IntN(5)])
			switch op := r.IntN(20); {
			case op < 7 || len(keys) == 0:
				key := s.NextKey()
				require.NotContains(t, messages, key)
				keys = append(keys, key)
				messages[key] = store.Message{Key: key, Owner: id, Data: data}
				b.PutMessage(key, id, data)
			case op < 12:
				i := r.IntN(len(keys))
				delete(messages, keys[i])
				b.DeleteMessage(keys[i])
				b.DeleteMessage(keys[i])
				keys = slices.Delete(keys, i, i+1)
			case op == 12:
				key := keys[r.IntN(len(keys))]
				messages[key] = store.Message{Key: key, Owner: id, Data: data}
				b.PutMessage(key, id, data)
			case op == 13:
				want.Subscriptions[id], want.Jobs[id], want.Producers[id] = data, data[:len(data)/2], r.Int64()
				b.PutSubscription(id, want.Subscriptions[id])
				b.PutJob(id, want.Jobs[id])
				b.PutProducer(id, want.Producers[id])
			case op == 14:
				delete(want.Subscriptions, id)
				delete(want.Jobs, id)
				delete(want.Producers, id)
				b.DeleteSubscription(id)
				b.DeleteJob(id)
				b.DeleteProducer(id)
			case r.IntN(50) == 0:
				require.NoError(t, write(s, &b))
			default:
				s.Submit(&b, nil)
				require.Zero(t, b.Len())
			}
		}
		s.Submit(&b, nil)
		require.NoError(t, s.Close())
		want.Messages = nil
		for _, key := range slices.Sorted(maps.Keys(messages)) {
			want.Messages = append(want.Messages, messages[key])
		}
	}
}

// commitsFor counts the commits for the batches that submit makes while the store is busy.
func commitsFor(t *testing.T, submit func(s *store.Store)) int {
	t.Helper()
	dir := t.TempDir()
	commits := func() (n int) {
		withBolt(t, dir, false, func(tx *bolt.Tx) error { n = tx.ID(); return nil })
		return n
	}
	s, _ := open(t, dir)
	require.NoError(t, s.Close())
	before := commits()
	s, _ = open(t, dir)
	submitted := make(chan struct{})
	s.Submit(nil, func(error) { submit(s); close(submitted) })
	<-submitted
	require.NoError(t, s.Close())
	return commits() - before
}

func TestWaitingBatchesShareACommitAndFinishInOrder(t *testing.T) {
	var order []int
	assert.Equal(t, 1, commitsFor(t, func(s *store.Store) {
		for i := range 100 {
			var b store.Batch
			if i%3 > 0 {
				b.PutMessage(s.NextKey(), "q", []byte("m"))
			}
			s.Submit(&b, func(err error) {
				assert.NoError(t, err)
				order = append(order, i)
			})
		}
	}))
	assert.Len(t, order, 100)
	assert.IsIncreasing(t, order)
}

func TestAMessageAndItsDeleteCancel(t *testing.T) {
	assert.Zero(t, commitsFor(t, func(s *store.Store) {
		var b store.Batch
		key := s.NextKey()
		b.PutMessage(key, "q", []byte("m"))
		s.Submit(&b, nil)
		b.DeleteMessage(key)
		s.Submit(&b, nil)
	}))
}

func TestALargeBacklogOfBatchesIsSplit(t *testing.T) {
	data := make([]byte, 17<<20)
	assert.Equal(t, 2, commitsFor(t, func(s *store.Store) {
		for range 3 {
			var b store.Batch
			b.PutMessage(s.NextKey(), "q", data)
			s.Submit(&b, nil)
		}
	}))
}

func TestSpaceIsUsedAgain(t *testing.T) {
	dir := t.TempDir()
	s, _ := open(t, dir)
	data := make([]byte, 1024)
	for range 10_000 / 100 {
		var b store.Batch
		for range 100 {
			key := s.NextKey()
			b.PutMessage(key, "q", data)
			b.DeleteMessage(key - 500)
		}
		require.NoError(t, write(s, &b))
	}
	info, err := os.Stat(file(dir))
	require.NoError(t, err)
	assert.LessOrEqual(t, info.Size(), int64(2<<20))
}

func TestSubmitAfterCloseFails(t *testing.T) {
	s, _ := open(t, t.TempDir())
	require.NoError(t, s.Close())
	require.NoError(t, s.Close())
	assert.ErrorIs(t, write(s, nil), store.ErrClosed)
}

func TestStandbyWaitsAndTakesOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		master, _ := open(t, dir)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, _, err := store.Open(ctx, dir, nil)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorContains(t, err, "another broker holds it")

		var released time.Time
		standby, contents, err := store.Open(t.Context(), dir, func() {
			time.AfterFunc(time.Second, func() {
				var b store.Batch
				b.PutJob("last", []byte("word"))
				master.Submit(&b, nil)
				released = time.Now()
				assert.NoError(t, master.Close())
			})
		})
		require.NoError(t, err)
		assert.Equal(t, []byte("word"), contents.Jobs["last"])
		require.NoError(t, master.Close())
		assert.Less(t, time.Since(released), 50*time.Millisecond)
		require.NoError(t, standby.Close())
	})
}

// BenchmarkCommit stores 1 KiB messages, 64 to a commit, behind backlogs of different depths.
func BenchmarkCommit(b *testing.B) {
	for _, depth := range []uint64{100_000, 1_000_000} {
		b.Run(fmt.Sprint("backlog=", depth), func(b *testing.B) {
			s, _ := open(b, b.TempDir())
			data := make([]byte, 1024)
			commit := func(n int) {
				var batch store.Batch
				for range n {
					key := s.NextKey()
					batch.PutMessage(key, "queue://orders", data)
					if key > depth {
						batch.DeleteMessage(key - depth)
					}
					batch.PutProducer("ID:producer", int64(key))
				}
				require.NoError(b, write(s, &batch))
			}
			for range depth / 1000 {
				commit(1000)
			}
			for b.Loop() {
				commit(64)
			}
			b.ReportMetric(float64(64*b.N)/b.Elapsed().Seconds(), "msgs/s")
		})
	}
}
