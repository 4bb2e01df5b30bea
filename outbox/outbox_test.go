package outbox_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	_ "modernc.org/sqlite"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/internal/storetest"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/outbox"
	"github.com/gojms/gojms/template"
	"github.com/gojms/gojms/txmanager"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func sqlite(tb testing.TB) *sql.DB {
	return storetest.OpenDB(tb, "sqlite", filepath.Join(tb.TempDir(), "test.db")+storetest.SQLiteOptions)
}

func TestSQLite(t *testing.T) { storetest.Outbox(t, sqlite(t)) }

func BenchmarkRelay(b *testing.B) { storetest.BenchmarkRelay(b, sqlite(b)) }

func TestBadSettingsAreNamed(t *testing.T) {
	conn, err := gojms.Open(mqtest.Start(t).URL())
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = outbox.New(t.Context(), txmanager.New(conn), template.New(conn))
	assert.ErrorContains(t, err, "txmanager.WithDB")

	manager := txmanager.New(conn, txmanager.WithDB(sqlite(t)))
	for want, opt := range map[string]outbox.Option{
		"poll interval": outbox.Poll(0),
		"lease":         outbox.Lease(time.Millisecond),
		"NonBlocking":   outbox.Retries(jms.RedeliveryPolicy{NonBlocking: true}),
		"Multiplier":    outbox.Retries(jms.RedeliveryPolicy{Multiplier: 0.5}),
		"table name":    outbox.Table("a;b"),
	} {
		_, err := outbox.New(t.Context(), manager, template.New(conn), opt)
		assert.ErrorContains(t, err, want)
	}
}

func TestMessagesGoToTheTemplatesBroker(t *testing.T) {
	bubble.Run(t, func(t *testing.T, _ *mqtest.Broker, conn *jms.Connection) {
		far, queue := mqtest.Start(t, mqtest.WithPipes()), jms.Queue("out")
		manager := txmanager.New(conn, txmanager.WithDB(sqlite(t)))
		box, err := outbox.New(t.Context(), manager, template.New(bubble.Connect(t, far)))
		require.NoError(t, err)
		require.NoError(t, manager.Do(t.Context(), func(ctx context.Context) error { return box.Send(ctx, queue, "a") }))
		require.NoError(t, box.Drain(t.Context()))
		assert.Equal(t, []string{"a"}, bubble.Texts(t, far, queue))
	})
}
