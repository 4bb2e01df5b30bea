package mqtest_test

import (
	"archive/zip"
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

// childEnv makes the test binary a broker on the data folder that it names.
const childEnv = "GOJMS_TEST_BROKER_DIR"

// serveUntilKilled prints the broker's address. It ends when its parent does.
func serveUntilKilled(dir string) {
	b, err := mqtest.New(context.Background(), mqtest.WithDataDir(dir))
	if err != nil {
		panic(err)
	}
	fmt.Println(b.Addr())
	_, _ = os.Stdin.Read(make([]byte, 1))
	os.Exit(1)
}

// setUpLasting makes one of each thing that outlives a broker, and one of each that does not.
func setUpLasting(c *client) {
	c.fill(orders, 3)
	con := c.consume(orders, 2)
	c.do(con.ack(wire.AckStandard, con.expect("1", "2")[0]))
	c.send(orders, "transient", transient)
	c.send(orders, "uncommitted", in(c.beginTx()))
	c.send(orders, "later", with(map[string]any{"AMQ_SCHEDULED_DELAY": int64(1e13), "AMQ_SCHEDULED_REPEAT": int32(3)}))
	c.consume(topic("news.*"), 0, durable("d"), selector("n = 1"))
	c.consume(topic("news.*"), 0, durable("ended")).close(0)
	c.do(&wire.RemoveSubscriptionInfo{ClientID: "reader", SubscriptionName: "ended"})
	c.consume(queue("Consumer.A.VirtualTopic.events"), 0)
	c.tempQueue()
	c.send(topic("news.eu"), "before", with(map[string]any{"n": int32(1)}))
}

func checkLasting(t *testing.T, b *mqtest.Broker) {
	t.Helper()
	state := b.Snapshot()
	require.Len(t, state.Jobs, 1)
	assert.Equal(t, 3, state.Jobs[0].Repeat)
	assert.Greater(t, state.Jobs[0].Next.Year(), 2300)
	assert.Len(t, state.Subscribers, 1)
	assert.False(t, state.Queues[len(state.Queues)-1].Destination.IsTemporary())

	c := connect(t, b, clientID("reader"))
	c.send(topic("news.us"), "unwanted")
	c.send(topic("news.us"), "after", with(map[string]any{"n": int32(1)}))
	c.send(topic("VirtualTopic.events"), "event")
	c.consume(topic("news.*"), 9, durable("d"), selector("n = 1")).expect("before", "after")
	assert.Equal(t, []int32{0, 0}, counters(c.consume(orders, 9).expect("2", "3")))
	holds(t, b, queue("Consumer.A.VirtualTopic.events"), "event")
}

func TestRestartKeepsWhatActiveMQKeeps(t *testing.T) {
	inBothStores(t, func(t *testing.T, store mqtest.Option) {
		b := mqtest.Start(t, store)
		url := b.URL()
		setUpLasting(connect(t, b, clientID("reader")))
		require.NoError(t, b.Restart(t.Context()))
		assert.Equal(t, url, b.URL())
		checkLasting(t, b)
	})
}

// onWrite is a log's output that calls a function.
type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestAStandbyTakesOverFromAKilledProcess(t *testing.T) {
	dir := t.TempDir()
	master := exec.CommandContext(t.Context(), os.Args[0])
	master.Env, master.Stderr = append(os.Environ(), childEnv+"="+dir), os.Stderr
	_, err := master.StdinPipe()
	require.NoError(t, err)
	out, err := master.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, master.Start())
	lines := bufio.NewScanner(out)
	require.True(t, lines.Scan())

	c := greet(t, new(net.Dialer), lines.Text())
	require.Nil(t, c.logIn(clientID("reader")))
	setUpLasting(c)
	// Transactions of two messages each are under way when the kill comes.
	var commits []int32
	for i := range 200 {
		tx := c.beginTx()
		c.post(c.message(queue("left"), strconv.Itoa(i), in(tx)))
		c.post(c.message(queue("right"), strconv.Itoa(i), in(tx)))
		commits = append(commits, c.begin(c.step(tx, wire.TxCommitOnePhase)))
	}
	const confirmed = 50
	require.Nil(t, c.await(commits[confirmed-1]))

	kill := onWrite(func() { _ = master.Process.Kill() }) // once the standby says that it waits
	b := mqtest.Start(t, mqtest.WithDataDir(dir), mqtest.WithLogger(slog.New(slog.NewTextHandler(kill, nil))))
	require.Error(t, master.Wait())
	checkLasting(t, b)
	left := texts(t, b.Peek(jms.Queue("left"), -1))
	assert.GreaterOrEqual(t, len(left), confirmed)
	holds(t, b, queue("right"), left...)
}

func TestAStandbyGivesUpWithItsContext(t *testing.T) {
	dir := t.TempDir()
	mqtest.Start(t, mqtest.WithDataDir(dir))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := mqtest.New(ctx, mqtest.WithDataDir(dir), mqtest.WithLogger(slog.New(slog.NewTextHandler(onWrite(cancel), nil))))
	assert.ErrorIs(t, err, context.Canceled)
	assert.ErrorContains(t, err, "another broker holds it")
}

func TestADamagedFolderIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	b, c := start(t, mqtest.WithDataDir(dir))
	c.fill(orders, 3)
	require.NoError(t, b.Stop())
	path := filepath.Join(dir, "gojms.db")
	require.NoError(t, os.Truncate(path, 20_000))
	before, err := os.ReadFile(path)
	require.NoError(t, err)

	err = b.Restart(t.Context())
	assert.ErrorContains(t, err, dir)
	assert.ErrorContains(t, err, "damaged")
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, before, after)
}

func TestABrokerThatCannotWriteHaltsAndConfirmsNothing(t *testing.T) {
	dir := t.TempDir()
	b, err := mqtest.New(t.Context(), mqtest.WithDataDir(dir))
	require.NoError(t, err)
	c := connect(t, b)
	c.send(orders, "stored")
	require.NoError(t, os.Truncate(filepath.Join(dir, "gojms.db"), 0))
	lost := c.begin(c.message(orders, "not stored"))
	c.awaitClose()
	for _, cmd := range c.inbox {
		assert.False(t, answers(lost)(cmd))
	}
	assert.ErrorContains(t, b.Wait(patient(t)), "write to the data folder")
	assert.ErrorIs(t, b.Publish(orders.JMS(), jms.NewEmptyMessage()), mqtest.ErrStopped)
	assert.ErrorContains(t, b.Stop(), dir)
}

// The folder in testdata was written by format 1, from setUpLasting. It must open for ever.
func TestAFolderOfTheFirstFormatOpens(t *testing.T) {
	dir := t.TempDir()
	folder, err := zip.OpenReader("testdata/format1.zip")
	require.NoError(t, err)
	defer folder.Close()
	require.NoError(t, os.CopyFS(dir, folder))
	checkLasting(t, mqtest.Start(t, mqtest.WithDataDir(dir)))
}
