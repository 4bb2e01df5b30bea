package socket_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/transport/socket"
)

// overTCP returns both ends of a loopback socket that is busy: it has just made many round trips.
func overTCP(t *testing.T) (*socket.Conn, *net.TCPConn) {
	t.Helper()
	port, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer port.Close()
	near, err := socket.Dial(t.Context(), socket.Options{HostPort: port.Addr().String()}, socket.STOMP, func(*socket.Conn) error { return nil })
	require.NoError(t, err)
	t.Cleanup(func() { near.Close() })
	far, err := port.AcceptTCP()
	require.NoError(t, err)
	t.Cleanup(func() { far.Close() })
	for range 50 {
		pass(t, near, far, "ping")
		pass(t, far, near, "pong")
	}
	return near, far
}

func pass(t *testing.T, from io.Writer, to io.Reader, text string) {
	t.Helper()
	_, err := io.WriteString(from, text)
	require.NoError(t, err)
	got := make([]byte, len(text))
	_, err = io.ReadFull(to, got)
	require.NoError(t, err)
	require.Equal(t, text, string(got))
}

func TestABusySocketCarriesMoreThanItsBuffersHold(t *testing.T) {
	near, far := overTCP(t)
	sent := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		_, _ = io.CopyN(far, far, int64(len(sent)))
		far.Close()
	}()
	go func() {
		for rest, size := sent, 1; len(rest) > 0; size = min(2*size, len(rest)) {
			n, err := near.Write(rest[:size])
			if rest = rest[n:]; !assert.NoError(t, err) {
				return
			}
		}
	}()
	got, err := io.ReadAll(near)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(sent, got))
}

func TestABusySocketNamesItsFailure(t *testing.T) {
	near, far := overTCP(t)
	require.NoError(t, far.SetLinger(0))
	require.NoError(t, far.Close())
	_, err := near.Read(make([]byte, 1))
	var errno syscall.Errno
	assert.ErrorAs(t, err, &errno)
	assert.ErrorContains(t, err, far.LocalAddr().String())

	require.NoError(t, near.Close())
	_, err = near.Write([]byte("late"))
	assert.ErrorIs(t, err, net.ErrClosed)
}

func TestGatheringHoldsNothingBackForGood(t *testing.T) {
	near, far := overTCP(t)
	go func() {
		_, _ = io.Copy(far, far)
	}()
	for _, haste := range []socket.Haste{socket.Backlog, socket.BacklogBeforeAnswer, socket.Prompt, socket.Backlog} {
		for range 40 {
			pass(t, near, near, "far too little to reach any mark")
			near.Saw(haste, 1<<20)
		}
	}
	require.NoError(t, far.Close())
	_, err := near.Read(make([]byte, 1))
	assert.Equal(t, io.EOF, err)
}
