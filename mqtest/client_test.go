package mqtest_test

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(childEnv); dir != "" {
		serveUntilKilled(dir)
	}
	goleak.VerifyTestMain(m)
}

// patience is how long a test waits for something that should happen. It matters only on failure.
const patience = 30 * time.Second

func patient(tb testing.TB) context.Context {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), patience)
	tb.Cleanup(cancel)
	return ctx
}

type dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// client speaks OpenWire command by command, so that tests can do what a well-behaved client never would.
type client struct {
	tb      testing.TB
	conn    net.Conn
	reader  *wire.Reader
	encoder wire.Encoder

	id                              wire.ConnectionID
	commandID                       int32
	sequence, consumers, txs, temps int64
	inbox                           []wire.Command // read, and not yet asked for
}

// greet negotiates the wire format, without keep-alives.
func greet(tb testing.TB, d dialer, address string) *client {
	tb.Helper()
	return greetWith(tb, d, address, wire.WireFormat{})
}

func greetWith(tb testing.TB, d dialer, address string, format wire.WireFormat) *client {
	tb.Helper()
	conn, err := d.DialContext(tb.Context(), "tcp", address)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = conn.Close() })
	c := &client{tb: tb, conn: conn, reader: wire.NewReader(conn, wire.Limits{}), id: wire.ConnectionID("ID:" + rand.Text())}
	info, err := format.Info()
	require.NoError(tb, err)
	c.post(info)
	next[*wire.WireFormatInfo](c, nil)
	return c
}

func connect(tb testing.TB, b *mqtest.Broker, edits ...func(*wire.ConnectionInfo)) *client {
	tb.Helper()
	c := greet(tb, b, b.Addr())
	require.Nil(tb, c.logIn(edits...))
	return c
}

func clientID(id string) func(*wire.ConnectionInfo) {
	return func(info *wire.ConnectionInfo) { info.ClientID = id }
}

// resuming logs in as an earlier client, as a failover transport does.
func resuming(old *client, flag bool) func(*wire.ConnectionInfo) {
	return func(info *wire.ConnectionInfo) {
		info.ConnectionID, info.ClientID, info.FailoverReconnect = old.id, string(old.id), flag
	}
}

func (c *client) logIn(edits ...func(*wire.ConnectionInfo)) *wire.Throwable {
	info := &wire.ConnectionInfo{ConnectionID: c.id, ClientID: string(c.id), Manageable: true}
	for _, edit := range edits {
		edit(info)
	}
	c.id = info.ConnectionID
	if refusal := c.ask(info); refusal != nil {
		return refusal
	}
	c.post(&wire.SessionInfo{SessionID: wire.SessionID{ConnectionID: c.id, Value: 1}})
	return c.ask(&wire.ProducerInfo{ProducerID: c.producer()})
}

func (c *client) producer() wire.ProducerID {
	return wire.ProducerID{ConnectionID: c.id, SessionID: 1, Value: 1}
}

func (c *client) post(cmd wire.Command) int32 {
	c.tb.Helper()
	c.commandID++
	cmd.Head().CommandID = c.commandID
	frame, err := c.encoder.Append(nil, cmd)
	require.NoError(c.tb, err)
	_, err = c.conn.Write(frame)
	require.NoError(c.tb, err)
	return c.commandID
}

// begin sends a command that asks for an answer, without waiting for it.
func (c *client) begin(cmd wire.Command) int32 {
	cmd.Head().ResponseRequired = true
	return c.post(cmd)
}

func answers(id int32) func(wire.Command) bool {
	return func(cmd wire.Command) bool {
		switch r := cmd.(type) {
		case *wire.Response:
			return r.CorrelationID == id
		case *wire.ExceptionResponse:
			return r.CorrelationID == id
		}
		return false
	}
}

func (c *client) await(id int32) *wire.Throwable {
	c.tb.Helper()
	if r, ok := next(c, answers(id)).(*wire.ExceptionResponse); ok {
		return r.Exception
	}
	return nil
}

func (c *client) ask(cmd wire.Command) *wire.Throwable { return c.await(c.begin(cmd)) }

func (c *client) do(cmd wire.Command) {
	c.tb.Helper()
	require.Nil(c.tb, c.ask(cmd))
}

func (c *client) refused(cmd wire.Command, class, text string) {
	c.tb.Helper()
	refusal := c.ask(cmd)
	require.NotNil(c.tb, refusal)
	require.Contains(c.tb, refusal.Class, class)
	require.Contains(c.tb, refusal.Message, text)
}

// flush returns once all that the broker had to say about earlier commands is in the inbox.
func (c *client) flush() { c.do(&wire.FlushCommand{}) }

func (c *client) read() (wire.Command, error) {
	_ = c.conn.SetReadDeadline(time.Now().Add(patience))
	return c.reader.Read()
}

// next returns the first command of a type that match, which may be nil, accepts.
func next[T wire.Command](c *client, match func(T) bool) T {
	c.tb.Helper()
	for i := 0; ; i++ {
		if i == len(c.inbox) {
			cmd, err := c.read()
			require.NoError(c.tb, err)
			c.inbox = append(c.inbox, cmd)
		}
		if cmd, ok := c.inbox[i].(T); ok && (match == nil || match(cmd)) {
			c.inbox = append(c.inbox[:i], c.inbox[i+1:]...)
			return cmd
		}
	}
}

// awaitClose reads until the broker closes the connection.
func (c *client) awaitClose() {
	c.tb.Helper()
	for {
		cmd, err := c.read()
		if err != nil {
			require.NotContains(c.tb, err.Error(), "timeout")
			return
		}
		c.inbox = append(c.inbox, cmd)
	}
}

func queue(name string) wire.Destination { return wire.Destination{Type: wire.TypeQueue, Name: name} }

func topic(name string) wire.Destination { return wire.Destination{Type: wire.TypeTopic, Name: name} }

type edit = func(*wire.Message)

func transient(m *wire.Message) { m.Persistent = false }

func in(tx wire.TransactionID) edit { return func(m *wire.Message) { m.TransactionID = tx } }

func numbered(n int64) edit { return func(m *wire.Message) { m.MessageID.ProducerSequenceID = n } }

func with(properties map[string]any) edit {
	return func(m *wire.Message) { m.Properties, _ = wire.AppendMap(nil, properties, wire.Limits{}) }
}

func ttl(d time.Duration) edit {
	return func(m *wire.Message) { m.Expiration = m.Timestamp + d.Milliseconds() }
}

// message returns the client's next persistent text message.
func (c *client) message(to wire.Destination, text string, edits ...edit) *wire.Message {
	c.sequence++
	m := &wire.Message{
		ProducerID: c.producer(), MessageID: wire.MessageID{ProducerID: c.producer(), ProducerSequenceID: c.sequence},
		Destination: to, Persistent: true, Priority: 4, Timestamp: time.Now().UnixMilli(),
	}
	require.NoError(c.tb, m.SetBody(&jms.Body{Kind: jms.TextBody, Text: text}, false, nil, wire.Limits{}))
	for _, edit := range edits {
		edit(m)
	}
	return m
}

func (c *client) send(to wire.Destination, text string, edits ...edit) {
	c.tb.Helper()
	c.do(c.message(to, text, edits...))
}

// fill sends "1" to n.
func (c *client) fill(to wire.Destination, n int) {
	for i := range n {
		c.send(to, strconv.Itoa(i+1))
	}
}

func (c *client) beginTx() wire.TransactionID {
	c.txs++
	tx := wire.TransactionID{ConnectionID: c.id, Value: c.txs}
	c.post(c.step(tx, wire.TxBegin))
	return tx
}

func (c *client) step(tx wire.TransactionID, op wire.TransactionOp) *wire.TransactionInfo {
	return &wire.TransactionInfo{ConnectionID: c.id, TransactionID: tx, Operation: op}
}

func (c *client) commit(tx wire.TransactionID)   { c.do(c.step(tx, wire.TxCommitOnePhase)) }
func (c *client) rollback(tx wire.TransactionID) { c.do(c.step(tx, wire.TxRollback)) }

func (c *client) tempQueue() wire.Destination {
	c.temps++
	d := wire.Destination{Type: wire.TypeTempQueue, Name: string(c.id) + ":" + strconv.FormatInt(c.temps, 10)}
	c.do(&wire.DestinationInfo{ConnectionID: c.id, Destination: d})
	return d
}

// consumer is one of a client's consumers.
type consumer struct {
	*client
	info *wire.ConsumerInfo
}

type setting = func(*wire.ConsumerInfo)

func selector(s string) setting { return func(i *wire.ConsumerInfo) { i.Selector = s } }
func durable(s string) setting  { return func(i *wire.ConsumerInfo) { i.SubscriptionName = s } }

func (c *client) consumerInfo(from wire.Destination, prefetch int32, settings ...setting) *wire.ConsumerInfo {
	c.consumers++
	info := &wire.ConsumerInfo{
		ConsumerID:  wire.ConsumerID{ConnectionID: c.id, SessionID: 1, Value: c.consumers},
		Destination: from, PrefetchSize: prefetch, DispatchAsync: true,
	}
	for _, set := range settings {
		set(info)
	}
	return info
}

func (c *client) consume(from wire.Destination, prefetch int32, settings ...setting) *consumer {
	c.tb.Helper()
	info := c.consumerInfo(from, prefetch, settings...)
	c.do(info)
	return &consumer{c, info}
}

func (c *consumer) mine(d *wire.MessageDispatch) bool { return d.ConsumerID == c.info.ConsumerID }

// receive returns the next message, with its true count, or nil for the broker's "nothing".
func (c *consumer) receive() *wire.Message {
	c.tb.Helper()
	d := next(c.client, c.mine)
	if d.Message != nil {
		d.Message.RedeliveryCounter = d.RedeliveryCounter
	}
	return d.Message
}

// arrived returns the messages that have been dispatched by now.
func (c *consumer) arrived() (messages []*wire.Message) {
	c.flush()
	for i := 0; i < len(c.inbox); {
		if d, ok := c.inbox[i].(*wire.MessageDispatch); ok && c.mine(d) {
			messages = append(messages, c.receive())
		} else {
			i++
		}
	}
	return messages
}

// expect checks that exactly these texts have been dispatched, and returns their messages.
func (c *consumer) expect(want ...string) []*wire.Message {
	c.tb.Helper()
	messages := c.arrived()
	var got []string
	for _, m := range messages {
		got = append(got, textOf(m))
	}
	require.Equal(c.tb, want, got)
	return messages
}

func textOf(m *wire.Message) string {
	if m == nil {
		return "(nothing)"
	}
	body, _ := m.Body(wire.Limits{})
	return body.Text
}

func propertiesOf(m *wire.Message) map[string]any {
	properties, _ := wire.DecodeMap(m.Properties, wire.Limits{})
	return properties
}

func counters(messages []*wire.Message) (counts []int32) {
	for _, m := range messages {
		counts = append(counts, m.RedeliveryCounter)
	}
	return counts
}

func (c *consumer) ack(kind wire.AckType, run ...*wire.Message) *wire.MessageAck {
	return &wire.MessageAck{
		Destination: run[0].Destination, ConsumerID: c.info.ConsumerID, AckType: kind,
		FirstMessageID: run[0].MessageID, LastMessageID: run[len(run)-1].MessageID, MessageCount: int32(len(run)),
	}
}

func (c *consumer) ackIn(tx wire.TransactionID, kind wire.AckType, run ...*wire.Message) {
	ack := c.ack(kind, run...)
	ack.TransactionID = tx
	c.do(ack)
}

func (c *consumer) close(lastDelivered int64) {
	c.do(&wire.RemoveInfo{ObjectID: c.info.ConsumerID, LastDeliveredSequenceID: lastDelivered})
}

func texts(tb testing.TB, messages []*jms.Message) (all []string) {
	tb.Helper()
	for _, m := range messages {
		text, err := m.Text()
		require.NoError(tb, err)
		all = append(all, text)
	}
	return all
}

// holds checks the texts on a queue.
func holds(tb testing.TB, b *mqtest.Broker, q wire.Destination, want ...string) {
	tb.Helper()
	require.Equal(tb, want, texts(tb, b.Peek(q.JMS(), -1)))
}

// start returns a broker and a client of it.
func start(tb testing.TB, opts ...mqtest.Option) (*mqtest.Broker, *client) {
	tb.Helper()
	b := mqtest.Start(tb, append(opts, mqtest.WithPipes())...)
	return b, connect(tb, b)
}

var orders = queue("orders")
