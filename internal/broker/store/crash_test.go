package store_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/broker/store"
)

const (
	writerEnv = "GOJMS_TEST_STORE_WRITER"
	// kept is how many messages the writer leaves in the store.
	kept = 200
)

func payload(key uint64) []byte { return bytes.Repeat([]byte{byte(key)}, int(key*key%40_000)) }

// writeUntilKilled adds a message, drops an old one and notes the key, in each batch. It prints the
// keys that are synced.
func writeUntilKilled(dir string) {
	s, _, err := store.Open(context.Background(), dir, nil)
	if err != nil {
		panic(err)
	}
	window := make(chan struct{}, 32)
	for {
		window <- struct{}{}
		key := s.NextKey()
		var b store.Batch
		b.PutMessage(key, "q", payload(key))
		b.DeleteMessage(key - kept)
		b.PutProducer("p", int64(key))
		s.Submit(&b, func(err error) {
			if err != nil {
				panic(err)
			}
			fmt.Println(key)
			<-window
		})
	}
}

func TestSyncedBatchesSurviveAKillWhole(t *testing.T) {
	dir := t.TempDir()
	for round := range 8 {
		writer := exec.CommandContext(t.Context(), os.Args[0])
		writer.Env = append(os.Environ(), writerEnv+"="+dir)
		writer.Stderr = os.Stderr
		out, err := writer.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, writer.Start())
		lines := bufio.NewScanner(out)
		for range 1 + 97*round {
			require.True(t, lines.Scan())
		}

		s, contents, err := store.Open(t.Context(), dir, func() { assert.NoError(t, writer.Process.Kill()) })
		require.NoError(t, err)
		require.NoError(t, s.Close())
		last := lines.Text()
		for lines.Scan() {
			last = lines.Text()
		}
		require.Error(t, writer.Wait())

		synced, err := strconv.ParseInt(last, 10, 64)
		require.NoError(t, err)
		highest := contents.Producers["p"]
		require.GreaterOrEqual(t, highest, synced)
		require.Len(t, contents.Messages, int(min(highest, kept)))
		for i, m := range contents.Messages {
			key := uint64(int(highest) - len(contents.Messages) + 1 + i)
			require.Equal(t, store.Message{Key: key, Owner: "q", Data: payload(key)}, m)
		}
	}
}
