package servers_test

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/integration/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

func listening(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func TestRestartKeepsThePort(t *testing.T) {
	s := servers.Start(t, servers.Redis{})
	addr := s.Addr("redis")
	assert.True(t, listening(addr))
	s.Kill()
	assert.False(t, listening(addr))
	require.NoError(t, s.Start())
	assert.True(t, listening(addr))
}

func TestStandbyTakesOver(t *testing.T) {
	pair := servers.StartPair(t, servers.ActiveMQ{})
	first, second := pair.Master.Addr("tcp"), pair.Standby.Addr("tcp")
	assert.True(t, listening(first))
	assert.False(t, listening(second))
	require.NoError(t, pair.KillMaster())
	assert.False(t, listening(first))
	assert.True(t, listening(second))
}

func TestServerDiesWithItsParent(t *testing.T) {
	const asParent = "GOJMS_TEST_AS_PARENT"
	if os.Getenv(asParent) != "" {
		fmt.Println(servers.Start(t, servers.Redis{}).Addr("redis"))
		_, err := os.Stdin.Read(make([]byte, 1))
		t.Fatal("not killed:", err)
	}

	tmp := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	parent.Env = append(os.Environ(), asParent+"=1", "TMPDIR="+tmp)
	_, err := parent.StdinPipe()
	require.NoError(t, err)
	stdout, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	lines := bufio.NewScanner(stdout)
	require.True(t, lines.Scan())
	addr := lines.Text()
	require.True(t, listening(addr), addr)

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.False(c, listening(addr))
		left, err := os.ReadDir(tmp)
		assert.NoError(c, err)
		assert.Empty(c, left)
	}, time.Minute, 50*time.Millisecond)
}
