package conformance

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
	"github.com/gojms/gojms/txmanager"
)

// managedTransactions are those that a listener or a manager ends.
func managedTransactions(s suite) {
	s.test("Do commits on nil, and rolls back on an error or a panic", func(r *rig) {
		conn := r.connect(gojms.WithRedelivery(atOnce(3)))
		m, t, in, out := txmanager.New(conn), r.template(conn), r.queue("in"), r.queue("out")
		r.send(in, "input")
		forward := func(end func() error) error {
			return m.Do(r.ctx, func(ctx context.Context) error {
				r.ok(t.Send(ctx, out, must(template.Receive[string](ctx, t, in))(r)))
				return end()
			}, txmanager.Timeout(patience))
		}
		assert.ErrorIs(r, forward(func() error { return errHandler }), errHandler)
		assert.Panics(r, func() { _ = forward(func() error { panic("boom") }) })
		r.holds(out)
		r.ok(forward(func() error { return nil }))
		r.holds(in)
		r.holds(out, "input")
	})

	s.test("a new transaction, a send outside any and a request all outlive a rollback", func(r *rig) {
		m, t, out := txmanager.New(r.conn), r.template(r.conn), r.queue("out")
		r.shout(r.queue("q"), nil)
		send := func(body string) func(context.Context) error {
			return func(ctx context.Context) error { return t.Send(ctx, out, body) }
		}
		assert.ErrorIs(r, m.Do(r.ctx, func(ctx context.Context) error {
			r.ok(m.Do(ctx, send("joined")))
			r.ok(m.Do(ctx, send("new"), txmanager.RequiresNew()))
			r.ok(m.Do(ctx, send("outside"), txmanager.NotSupported()))
			assert.Equal(r, "ASK", must(template.Request[string](ctx, t, r.queue("q"), "ask"))(r))
			return m.SetRollbackOnly(ctx)
		}), jms.ErrRolledBack)
		r.holds(out, "new", "outside")
	})

	s.test("a transacted pool sends each output once, though some attempts fail after sending", func(r *rig) {
		in, out, all := r.queue("in"), r.queue("out"), numbers(200)
		r.send(in, all...)
		svc := r.listen(in, func(ctx context.Context, body string) error {
			if err := r.conn.Send(ctx, out, r.text(body)); err != nil {
				return err
			}
			if strings.HasSuffix(body, "7") && listener.Message(ctx).Attempt() == 1 {
				return errHandler
			}
			return nil
		}, listener.Transacted(), listener.Concurrency(8, 8), listener.Redelivery(atOnce(2)))
		assert.Len(r, svc.finish(220), 220)
		r.holds(in)
		r.holdsInAnyOrder(out, all...)
	})

	s.test("one handler's refused send costs no other message an attempt", func(r *rig) {
		in, out, dead, refusing, all := r.queue("in"), r.queue("out"), r.queue("dead"), r.refusing(), numbers(60)
		r.send(in, all...)
		svc := r.listen(in, func(ctx context.Context, body string) error {
			if body == "30" {
				return r.conn.Send(ctx, refusing, r.text(body))
			}
			return r.conn.Send(ctx, out, r.text(body))
		}, listener.Transacted(), listener.Concurrency(4, 4), listener.Prefetch(60), listener.Redelivery(atOnce(1)),
			listener.DeadLetter(dead), ignoreErrors)
		assert.ElementsMatch(r, all, svc.finish(len(all)))
		r.holds(dead, "30")
		r.holds(in)
		r.holdsInAnyOrder(out, append(all[:30], all[31:]...)...)
	})

	s.test("a transacted durable subscriber commits its input with its output", func(r *rig) {
		topic, out, conn, all := r.topic("t"), r.queue("out"), r.named(), numbers(40)
		svc := must(r.tryListen(conn, topic, func(ctx context.Context, body string) error {
			return conn.Send(ctx, out, r.text(body))
		}, listener.Transacted(), listener.Durable("sub")))(r)
		r.send(topic, all...)
		svc.finish(len(all))
		r.holds(out, all...)
		r.readWith(conn, jms.AutoAck, topic, config{Durable: "sub"}).expectOnly()
	})

	s.test("a database commits before the broker, and its failure undoes the sends", func(r *rig) {
		out := r.queue("out")
		commits := 0
		m := txmanager.New(r.conn, txmanager.WithDB(r.database(func() error {
			r.holds(out)
			if commits++; commits == 1 {
				return errHandler
			}
			return nil
		})))
		send := func(ctx context.Context) error { return r.conn.Send(ctx, out, r.text("booked")) }
		assert.ErrorIs(r, m.Do(r.ctx, send), errHandler)
		r.ok(m.Do(r.ctx, send))
		assert.Equal(r, 2, commits)
		r.holds(out, "booked")
	})

	s.test("a link lost between the database's commit and the broker's brings the input again", func(r *rig) {
		in, out := r.queue("in"), r.queue("out")
		conn, link := r.cuttable()
		cutOnce := sync.OnceFunc(link.Cut)
		var commits journal[bool]
		m := txmanager.New(conn, txmanager.WithDB(r.database(func() error {
			commits.add(true)
			cutOnce()
			return nil
		})))
		r.send(in, "input")
		svc := must(r.tryListen(conn, in, func(ctx context.Context, body string) error {
			return conn.Send(ctx, out, r.text(body))
		}, m.Transacted(), listener.Redelivery(atOnce(3)), ignoreErrors))(r)
		r.read(out).expectOnly("input")
		assert.Equal(r, []string{"input", "input"}, svc.finish(2))
		assert.Len(r, commits.all(), 2)
		r.holds(in)
	})
}

// database returns a database that can do nothing but transactions, each of whose commits calls commit.
// That puts a test between the two commits, where no real database could.
func (r *rig) database(commit func() error) *sql.DB {
	db := sql.OpenDB(committer{commit})
	r.Cleanup(func() { db.Close() })
	return db
}

// committer is the connector, connection and transaction of [rig.database].
type committer struct{ commit func() error }

func (c committer) Connect(context.Context) (driver.Conn, error) { return c, nil }
func (c committer) Begin() (driver.Tx, error)                    { return c, nil }
func (c committer) Commit() error                                { return c.commit() }
func (committer) Rollback() error                                { return nil }
func (committer) Close() error                                   { return nil }
func (committer) Driver() driver.Driver                          { return nil }
func (committer) Prepare(string) (driver.Stmt, error)            { return nil, errors.ErrUnsupported }
