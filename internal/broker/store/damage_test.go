package store_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/gojms/gojms/internal/broker/store"
)

const pageSize = 16 << 10

// sample makes a folder with branch, overflow, inline and stale pages.
func sample(t *testing.T) (dir string, image []byte, contents *store.Contents) {
	t.Helper()
	dir = t.TempDir()
	s, _ := open(t, dir)
	for round := range 3 {
		var b store.Batch
		for i := range 20 {
			b.PutMessage(s.NextKey(), "q", bytes.Repeat([]byte{byte(i)}, 700))
		}
		b.DeleteMessage(uint64(round * 7))
		b.PutJob("job", make([]byte, 40_000))
		b.PutSubscription("sub", []byte{byte(round)})
		b.PutProducer("p", int64(round))
		require.NoError(t, write(s, &b))
	}
	require.NoError(t, s.Close())
	s, contents = open(t, dir)
	require.NoError(t, s.Close())
	var size int64
	withBolt(t, dir, false, func(tx *bolt.Tx) error { size = tx.Size(); return nil })
	image, err := os.ReadFile(file(dir))
	require.NoError(t, err)
	return dir, image[:size], contents
}

// openUntouched opens the folder, and checks that doing so changes nothing.
func openUntouched(t *testing.T, dir string) (*store.Contents, error) {
	t.Helper()
	snapshot := func() ([]byte, int) {
		image, err := os.ReadFile(file(dir))
		require.NoError(t, err)
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		return image, len(entries)
	}
	image, entries := snapshot()
	s, contents, err := store.Open(t.Context(), dir, nil)
	if err == nil {
		require.NoError(t, s.Close())
	}
	imageAfter, entriesAfter := snapshot()
	require.True(t, bytes.Equal(image, imageAfter), "the file changed")
	require.Equal(t, entries, entriesAfter)
	return contents, err
}

func TestACutOrForeignFileIsRefused(t *testing.T) {
	dir, image, _ := sample(t)
	for _, content := range [][]byte{
		nil, image[:50], image[:pageSize], image[:2*pageSize], image[:len(image)/2], image[:len(image)-1],
		make([]byte, len(image)), bytes.Repeat([]byte("some text\n"), 10_000),
	} {
		require.NoError(t, os.WriteFile(file(dir), content, 0o600))
		_, err := openUntouched(t, dir)
		assert.ErrorIs(t, err, store.ErrDamaged, "%d bytes", len(content))
		assert.ErrorContains(t, err, dir)
	}
}

// Damage to an unused byte is harmless, and any other must be reported.
func TestDamageNeverChangesTheContents(t *testing.T) {
	dir, image, want := sample(t)
	r := rand.New(rand.NewPCG(1, 1))
	page := func() int { return r.IntN(len(image)/pageSize) * pageSize }
	refused := 0
	for range 500 {
		bad := bytes.Clone(image)
		switch at := page(); r.IntN(8) {
		case 0:
			clear(bad[at+r.IntN(32)*512:][:512])
		case 1: // another page's content under this page's id
			if at >= 2*pageSize {
				copy(bad[at+8:at+pageSize], image[page()+8:])
			}
		case 2: // a branch that leads to another page
			binary.NativeEndian.PutUint64(bad[at+24+16*r.IntN(3):], uint64(page()/pageSize))
		default:
			bad[at+r.IntN([]int{16, 80, 500, pageSize}[r.IntN(4)])] ^= 1 << r.IntN(8)
		}
		require.NoError(t, os.WriteFile(file(dir), bad, 0o600))
		if got, err := openUntouched(t, dir); err != nil {
			require.ErrorIs(t, err, store.ErrDamaged)
			refused++
		} else {
			require.Equal(t, want, got)
		}
	}
	assert.Greater(t, refused, 100)
}

func TestAMissingRecordIsNoticed(t *testing.T) {
	dir, _, _ := sample(t)
	withBolt(t, dir, true, func(tx *bolt.Tx) error {
		return tx.Bucket([]byte("messages")).Delete(binary.BigEndian.AppendUint64(nil, 3))
	})
	_, err := openUntouched(t, dir)
	assert.ErrorIs(t, err, store.ErrDamaged)
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir, _, _ := sample(t)
	content := binary.BigEndian.AppendUint64([]byte{0}, 2)
	sum := crc32.Checksum(append([]byte("version"), content...), crc32.MakeTable(crc32.Castagnoli))
	withBolt(t, dir, true, func(tx *bolt.Tx) error {
		require.NoError(t, tx.DeleteBucket([]byte("messages")))
		return tx.Bucket([]byte("header")).Put([]byte("version"), append(binary.BigEndian.AppendUint32(nil, sum), content...))
	})
	_, err := openUntouched(t, dir)
	assert.ErrorIs(t, err, store.ErrNewer)
	assert.ErrorContains(t, err, "its format is 2")
}

func TestAHalfMadeFolderIsMadeAgain(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(file(dir)+".new", []byte("half"), 0o600))
	_, contents := open(t, dir)
	assert.Empty(t, contents.Messages)
}

func TestAFileCutWhileInUseFailsEveryLaterBatch(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be cut")
	}
	for _, size := range []int64{0, 2 * pageSize} {
		dir, _, _ := sample(t)
		s, _ := open(t, dir)
		require.NoError(t, os.Truncate(file(dir), size))
		var b store.Batch
		b.PutMessage(s.NextKey(), "q", nil)
		assert.ErrorIs(t, write(s, &b), store.ErrDamaged)
		assert.ErrorIs(t, write(s, nil), store.ErrDamaged)
		assert.ErrorIs(t, s.Close(), store.ErrDamaged)
	}
}
