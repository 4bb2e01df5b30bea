package database

import (
	"context"
	"database/sql"
	"os"
	"strings"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/dedupe"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/internal/storetest"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/outbox"
	"github.com/gojms/gojms/template"
	"github.com/gojms/gojms/txmanager"
)

func TestMain(m *testing.M) { servers.Main(m) }

func postgreSQL(tb testing.TB) *sql.DB {
	return storetest.OpenDB(tb, "pgx", servers.Shared(tb, servers.PostgreSQL{}).URL("postgres"))
}

func mariaDB(tb testing.TB, options string) *sql.DB {
	return storetest.OpenDB(tb, "mysql", servers.Shared(tb, servers.MariaDB{}).URL("mysql")+options)
}

func suite(t *testing.T, db *sql.DB) {
	t.Run("dedupe", func(t *testing.T) { storetest.DedupeSQL(t, db) })
	t.Run("outbox", func(t *testing.T) { storetest.Outbox(t, db) })
	t.Run("late commit", func(t *testing.T) { storetest.OutboxLateCommit(t, db) })
}

func TestPostgreSQL(t *testing.T) { suite(t, postgreSQL(t)) }

func TestMariaDB(t *testing.T) { suite(t, mariaDB(t, "")) }

// With clientFoundRows, a row that an upsert leaves unchanged counts as affected.
func TestMariaDBThatCountsFoundRows(t *testing.T) {
	storetest.DedupeSQL(t, mariaDB(t, "?clientFoundRows=true&interpolateParams=true"))
}

func BenchmarkRelay(b *testing.B) {
	b.Run("PostgreSQL", func(b *testing.B) { storetest.BenchmarkRelay(b, postgreSQL(b)) })
	b.Run("MariaDB", func(b *testing.B) { storetest.BenchmarkRelay(b, mariaDB(b, "")) })
}

// use marks a key and relays a message, with the tables in a schema.
func use(t *testing.T, db *sql.DB, schema string) {
	ctx, broker, queue := testkit.Context(t), mqtest.Start(t), jms.Queue("out")
	conn := testkit.Connect(t, broker.URL())
	manager := txmanager.New(conn, txmanager.WithDB(db))
	store, err := dedupe.NewSQL(ctx, manager, dedupe.Table(schema+".gojms_dedupe"))
	require.NoError(t, err)
	box, err := outbox.New(ctx, manager, template.New(conn), outbox.Table(schema+".gojms_outbox"),
		outbox.OnError(func(err error) { assert.NoError(t, err) }))
	require.NoError(t, err)
	for range 2 {
		require.NoError(t, manager.Do(ctx, func(ctx context.Context) error {
			if claim, err := store.Claim(ctx, "key", time.Hour); claim == nil {
				return err
			}
			return box.Send(ctx, queue, "a")
		}))
	}
	require.NoError(t, box.Drain(ctx))
	assert.Equal(t, 1, broker.Depth(queue))
}

func TestTablesInASchema(t *testing.T) {
	for _, db := range []*sql.DB{postgreSQL(t), mariaDB(t, "")} {
		schema := strings.ToLower(servers.Unique(t))
		_, err := db.ExecContext(t.Context(), "CREATE SCHEMA "+schema)
		require.NoError(t, err)
		use(t, db, schema)
	}
}

func TestDocumentedTablesServeAUserWhoCannotCreateAny(t *testing.T) {
	page, err := os.ReadFile("../../docs/exactly-once.md")
	require.NoError(t, err)
	_, ddl, _ := strings.Cut(string(page), "```sql")
	ddl, _, _ = strings.Cut(ddl, "```")
	name := strings.ToLower(servers.Unique(t))
	_, err = postgreSQL(t).ExecContext(t.Context(), strings.ReplaceAll(`
		CREATE SCHEMA NAME; SET search_path = NAME;`+ddl+`CREATE ROLE NAME LOGIN; GRANT USAGE ON SCHEMA NAME TO NAME;
		GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA NAME TO NAME`, "NAME", name))
	require.NoError(t, err)
	url := servers.Shared(t, servers.PostgreSQL{}).URL("postgres")
	use(t, storetest.OpenDB(t, "pgx", strings.Replace(url, "test@", name+"@", 1)), name)
}

func TestRelayOutlivesItsDatabase(t *testing.T) {
	server, broker, queue := servers.Start(t, servers.MariaDB{}), mqtest.Start(t), jms.Queue("out")
	ctx, stop := context.WithCancel(testkit.Context(t))
	conn := testkit.Connect(t, broker.URL())
	manager := txmanager.New(conn, txmanager.WithDB(storetest.OpenDB(t, "mysql", server.URL("mysql"))))
	failing, failed := context.WithCancel(ctx)
	defer failed()
	box, err := outbox.New(ctx, manager, template.New(conn), outbox.Poll(100*time.Millisecond), outbox.OnError(func(error) { failed() }))
	require.NoError(t, err)
	require.NoError(t, manager.Do(ctx, func(ctx context.Context) error { return box.Send(ctx, queue, "a") }))

	server.Kill()
	ended := make(chan error)
	go func() { ended <- box.Run(ctx) }()
	<-failing.Done()
	assert.NoError(t, server.Start())
	assert.NoError(t, broker.WaitDepth(ctx, queue, 1))
	stop()
	assert.NoError(t, <-ended)
}
