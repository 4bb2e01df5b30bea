package payments

import (
	"bytes"
	"context"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/internal/storetest"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

// The test binary is also the service.
func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == "serve" {
		log.Fatal(serve(context.Background(), os.Args[2], os.Args[3], os.Args[4]))
	}
	servers.Main(m)
}

func TestEachPaymentIsBookedOnceAndConfirmedThroughKills(t *testing.T) {
	const total, kills = 10_000, 20
	brokerURL := servers.Shared(t, servers.ActiveMQ{}).URL("tcp")
	databaseURL := servers.Start(t, servers.PostgreSQL{}).URL("postgres")
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	db, conn, name := storetest.OpenDB(t, "pgx", databaseURL), testkit.Connect(t, brokerURL), servers.Unique(t)
	payments, confirmations := queues(name)
	tpl := template.New(conn)

	_, err := db.ExecContext(ctx, "CREATE TABLE bookings (payment INTEGER NOT NULL)") // with no key to hide a repeat
	require.NoError(t, err)
	for payment := range total {
		require.NoError(t, tpl.SendAsync(ctx, payments, payment, nil))
	}
	require.NoError(t, tpl.Flush(ctx))

	count := func(query string) (n int) {
		require.NoError(t, db.QueryRowContext(ctx, query).Scan(&n))
		return n
	}
	pending := func(queue jms.Destination) bool {
		for _, err := range tpl.Browse(ctx, queue) {
			require.NoError(t, err)
			return true
		}
		return false
	}
	var output bytes.Buffer
	// live runs the service until done holds, and then kills it.
	live := func(done func() bool) {
		service := exec.CommandContext(ctx, os.Args[0], "serve", brokerURL, databaseURL, name)
		service.Stdout, service.Stderr = &output, t.Output()
		service.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		require.NoError(t, service.Start())
		defer func() {
			assert.NoError(t, service.Process.Kill())
			assert.EqualError(t, service.Wait(), "signal: killed")
		}()
		for !done() {
			time.Sleep(10 * time.Millisecond)
		}
	}

	seed := rand.Uint64()
	t.Log("seed", seed)
	moments := rand.New(rand.NewPCG(seed, 0)).Perm(total * 9 / 10)[:kills]
	for _, moment := range slices.Sorted(slices.Values(moments)) {
		before := count("SELECT COUNT(*) FROM bookings")
		require.Less(t, before, total, "every kill must interrupt work")
		live(func() bool { return count("SELECT COUNT(*) FROM bookings") > max(moment, before) })
	}
	live(func() bool {
		return count("SELECT COUNT(DISTINCT payment) FROM bookings") == total && !pending(payments) && count("SELECT COUNT(*) FROM gojms_outbox") == 0
	})
	assert.Equal(t, total, count("SELECT COUNT(*) FROM bookings"))

	// A confirmation may come more than once, but always under one id.
	require.NoError(t, tpl.Send(ctx, confirmations, -1))
	ids, copies := map[int]string{}, 0
	reading, done := context.WithCancel(ctx)
	defer done()
	c := listener.New(conn)
	listener.Handle(c, confirmations, func(ctx context.Context, payment int) error {
		if id := listener.Message(ctx).ID(); payment < 0 {
			done()
		} else if first, again := ids[payment]; again {
			copies++
			assert.Equal(t, first, id, "payment "+strconv.Itoa(payment))
		} else {
			ids[payment] = id
		}
		return nil
	})
	require.NoError(t, c.Run(reading))
	require.NoError(t, ctx.Err())
	assert.Equal(t, total, len(ids)) //nolint:testifylint // Len would print them all
	t.Logf("%d redeliveries were skipped, and %d confirmations came again", bytes.Count(output.Bytes(), []byte("\n")), copies)
}
