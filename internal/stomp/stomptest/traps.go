package stomptest

import (
	"crypto/rand"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/template"
)

var traps = map[string]func(*Rig){
	"any property survives":                        anyProperty,
	"any map survives":                             anyMap,
	"any text survives":                            anyText,
	"a group and an empty body survive":            hiddenFields,
	"another protocol's property is no header":     foreignProperties,
	"what STOMP cannot carry is refused":           uncarried,
	"a window widens on a queue":                   func(r *Rig) { widen(r, r.Queue) },
	"a window widens on a topic":                   func(r *Rig) { widen(r, jms.Topic(r.Name)) },
	"a wide window consumes nothing":               creditConsumesNothing,
	"commits leave held messages alone":            commitsBesideCredit,
	"a refused subscription disturbs no other":     refusedSubscription,
	"a wildcard gets the backlog":                  wildcardBacklog,
	"copies on a wildcard are all consumed":        wildcardCopies,
	"a refused transaction names its cause":        refusedTransaction,
	"a refused forward keeps its input":            refusedForward,
	"refused transactions hold no memory":          refusalsLeaveNoMemory,
	"a refused ACK stops its transaction":          refusedAck,
	"an id that cannot be acknowledged is told":    foreignID,
	"a chosen id crosses protocols":                chosenID,
	"a copied stamp does not count":                copiedStamp,
	"temporary queues work across sockets":         temporaryQueues,
	"a sender cannot end a browse":                 forgedBrowseEnd,
	"a large message passes its trial and arrives": largeMessage,
}

// Traps checks that Classic's ways over STOMP do not reach a user. A client id changes the version of
// the protocol, so each test runs with one and without. Queues under "small." must hold 1 MiB.
func Traps(t *testing.T, stompURL, openWireURL string) {
	for name, test := range traps {
		t.Run(name, func(t *testing.T) { test(NewRig(t, stompURL, openWireURL)) })
		t.Run(name+" with a client id", func(t *testing.T) {
			test(NewRig(t, stompURL, openWireURL, gojms.WithClientID(rand.Text())))
		})
	}
}

func anyProperty(r *Rig) {
	want := map[string]any{
		"escapes": "a:b\nc\\n\r", "spaces": "  x  ", "empty": "", "zero": "a\x00\x00b", "emoji": "é😀",
		"long": strings.Repeat(":", 30000), "a:b": "colon", "a\n\nb": "lines", `a\cb`: "slash", "é": "accent",
	}
	want[" a b "] = "spaces"
	for name := range strings.FieldsSeq(`destination receipt transaction content-length content-type amq-msg-type transformation
		correlation-id expires timestamp priority type reply-to persistent message-id redelivered subscription ack id browser
		original-destination gojmsId gojmsExtra0`) {
		want[name] = "mine"
	}
	for i := range 1200 {
		want[fmt.Sprint("p", i)] = "v"
	}
	msg := jms.NewTextMessage("body")
	msg.SetID("ID:chosen")
	msg.SetCorrelationID(strings.Repeat("c", 20000))
	for name, value := range want {
		require.NoError(r, msg.SetProperty(name, value))
	}
	for _, reader := range []*jms.Connection{r.Stomp, r.OpenWire} {
		got := r.pass(r.Stomp, reader, msg)
		properties, err := got.Properties()
		require.NoError(r, err)
		assert.Len(r, properties, len(want))
		for name, value := range want {
			assert.Equal(r, value, properties[name], "%q", name)
		}
		assert.Equal(r, []any{"ID:chosen", "body", "", 4, true, time.Time{}, jms.Destination{}, msg.CorrelationID()},
			[]any{got.ID(), r.Text(got), got.Type(), got.Priority(), got.Persistent(), got.Expiration(), got.ReplyTo(), got.CorrelationID()})
	}
}

func anyText(r *Rig) {
	for _, text := range []string{"", "\n", "é 😀", "a\x00\nSEND\ndestination:x\n\n\x00"} {
		for _, way := range [][2]*jms.Connection{{r.Stomp, r.Stomp}, {r.Stomp, r.OpenWire}, {r.OpenWire, r.Stomp}} {
			assert.Equal(r, text, r.Text(r.pass(way[0], way[1], jms.NewTextMessage(text))))
		}
	}
}

func anyMap(r *Rig) {
	want := map[string]any{
		"emoji": "😀", "😀": "key", "zero": "a\x00b", "markup": " <a>&amp;]]>\r\n\t\x01 ", "empty": "", "null": nil,
		"char": jms.Char('<'), "inf": math.Inf(-1), "tiny": float32(1e-9), "long": int64(math.MinInt64),
		"nested": map[string]any{"list": []any{"😀", int8(1), []any{}}},
	}
	for _, reader := range []*jms.Connection{r.Stomp, r.OpenWire} {
		got, err := r.pass(r.Stomp, reader, jms.NewMapMessage(want)).Map()
		require.NoError(r, err)
		assert.Equal(r, want, got)
	}
	want = map[string]any{"bytes": []byte{0, 1}, "markup": want["markup"], "same": "x", "again": "x"}
	got, err := r.pass(r.OpenWire, r.Stomp, jms.NewMapMessage(want)).Map()
	require.NoError(r, err)
	assert.Equal(r, want, got)
}

func hiddenFields(r *Rig) {
	msg := jms.NewEmptyMessage()
	msg.SetGroupID("a&b=c")
	msg.SetGroupSequence(3)
	for _, reader := range []*jms.Connection{r.Stomp, r.OpenWire} {
		got := r.pass(r.Stomp, reader, msg)
		assert.Equal(r, []any{jms.NoBody, "a&b=c", int32(3)}, []any{got.Kind(), got.GroupID(), got.GroupSequence()})
	}
}

func foreignProperties(r *Rig) {
	want := map[string]any{"expires": "3600", "priority": "high", "timestamp": "noon", "reply-to": "a@b.example", "redelivered": "no"}
	msg := jms.NewTextMessage("x")
	for name, value := range want {
		require.NoError(r, msg.SetProperty(name, value))
	}
	got := r.pass(r.OpenWire, r.Stomp, msg)
	properties, _ := got.Properties()
	assert.Equal(r, want, properties)
	assert.Zero(r, got.Expiration())
}

func uncarried(r *Rig) {
	with := func(name string, value any) *jms.Message {
		msg := jms.NewTextMessage("x")
		require.NoError(r, msg.SetProperty(name, value))
		return msg
	}
	for _, msg := range []*jms.Message{
		with("list", []any{1}), with("AMQ_SCHEDULED_DELAY", "soon"), with("AMQ_SCHEDULED_CRON", "99 * * * *"),
		with("huge", strings.Repeat("x", 2<<20)), jms.NewMapMessage(map[string]any{"b": []byte{1}}),
	} {
		assert.ErrorIs(r, r.Stomp.Send(r.Ctx, r.Queue, msg), jms.ErrNotSent)
		assert.ErrorIs(r, r.Stomp.SendBatch(r.Ctx, r.Queue, []*jms.Message{jms.NewTextMessage("x"), msg}), jms.ErrNotSent)
	}
	assert.ErrorIs(r, r.Stomp.Send(r.Ctx, jms.Queue(strings.Repeat("q", 11000)), jms.NewTextMessage("x")), jms.ErrUnsupported)

	after := jms.NewTextMessage("after")
	after.SetID("ID:after") // its stamp fits only if the refused ones were not counted
	assert.Equal(r, "ID:after", r.pass(r.Stomp, r.Stomp, after).ID())
}

// widen holds far more messages than the prefetch, while it settles others.
func widen(r *Rig, dest jms.Destination) {
	_, k := r.Consumer(jms.IndividualAck, dest, jms.ConsumerConfig{Prefetch: new(2)})
	for i, want := range r.fill(dest, 150) {
		msg := r.Next(k)
		require.Equal(r, want, r.Text(msg))
		if i%3 == 0 {
			require.NoError(r, msg.Ack(r.Ctx))
		}
	}
}

func creditConsumesNothing(r *Rig) {
	s, k := r.Consumer(jms.IndividualAck, r.Queue, jms.ConsumerConfig{Prefetch: new(1)})
	var left []string
	for i := range r.fill(r.Queue, 60) {
		if msg := r.Next(k); i%2 == 0 {
			require.NoError(r, msg.Ack(r.Ctx))
		} else {
			left = append(left, r.Text(msg))
		}
	}
	require.NoError(r, s.Close(r.Ctx))
	assert.ElementsMatch(r, left, r.Drain(r.Queue))
}

// commitsBesideCredit runs transactions larger than the prefetch, each of which also has the next
// one's messages on credit.
func commitsBesideCredit(r *Rig) {
	s, k := r.Consumer(jms.Transacted, r.Queue, jms.ConsumerConfig{Prefetch: new(3)})
	out := jms.Queue(r.Name + ".out")
	texts := r.fill(r.Queue, 100)
	for i := range texts {
		require.NoError(r, s.Send(r.Ctx, out, r.Next(k)))
		if i%20 == 19 {
			require.NoError(r, s.Commit(r.Ctx))
		}
	}
	require.NoError(r, s.Close(r.Ctx))
	assert.Empty(r, r.Drain(r.Queue))
	assert.Equal(r, texts, r.Drain(out))
}

func refusedSubscription(r *Rig) {
	s, k := r.Consumer(jms.AutoAck, r.Queue, jms.ConsumerConfig{})
	for _, dest := range []jms.Destination{r.Queue, jms.Queue(r.Name + ".>")} {
		_, err := s.NewConsumer(r.Ctx, dest, jms.ConsumerConfig{Selector: "n > > 1"})
		var refusal *jms.BrokerError
		require.ErrorAs(r, err, &refusal)
		assert.Equal(r, "javax.jms.InvalidSelectorException", refusal.Class)
		_, err = s.NewConsumer(r.Ctx, dest, jms.ConsumerConfig{Selector: "n = '" + strings.Repeat("x", 11000) + "'"})
		assert.ErrorIs(r, err, jms.ErrUnsupported)
	}
	r.fill(r.Queue, 1)
	assert.Equal(r, "0", r.Text(r.Next(k)))
}

func wildcardBacklog(r *Rig) {
	r.fill(jms.Queue(r.Name+".a"), 1)
	_, k := r.Consumer(jms.AutoAck, jms.Queue(r.Name+".*"), jms.ConsumerConfig{})
	assert.Equal(r, jms.Queue(r.Name+".a"), r.Next(k).Destination())
}

// wildcardCopies has Classic lose track of one copy, which must not then take up the window for good.
func wildcardCopies(r *Rig) {
	a, b := jms.Queue(r.Name+".a"), jms.Queue(r.Name+".b")
	r.fill(jms.Composite(a, b), 1)
	s, k := r.Consumer(jms.IndividualAck, jms.Queue(r.Name+".*"), jms.ConsumerConfig{OnError: func(error) {}})
	first, second := r.Next(k), r.Next(k)
	require.NoError(r, first.Ack(r.Ctx))
	_ = second.Ack(r.Ctx)
	assert.ErrorIs(r, r.fault(), jms.ErrRefused)
	require.NoError(r, r.Next(k).Ack(r.Ctx))
	require.NoError(r, s.Close(r.Ctx))
	assert.Empty(r, append(r.Drain(a), r.Drain(b)...))
}

func refusedTransaction(r *Rig) {
	gone := jms.NewDestination(jms.KindTempQueue, "ID:gone:1")
	for range 10 {
		tx := r.Stomp.Begin()
		for _, dest := range []jms.Destination{r.Queue, gone, gone, gone} {
			require.NoError(r, r.Stomp.Send(tx.Bind(r.Ctx), dest, jms.NewTextMessage("refused")))
		}
		err := tx.Commit(r.Ctx)
		require.ErrorIs(r, err, jms.ErrRolledBack)
		require.ErrorContains(r, err, "DestinationDoesNotExistException")
		r.fill(r.Queue, 1) // gets none of the blame
	}
	assert.Equal(r, strings.Split("0000000000", ""), r.Drain(r.Queue))
}

// refusalsLeaveNoMemory would fill a small queue with the messages of transactions that stayed open.
func refusalsLeaveNoMemory(r *Rig) {
	small, gone := jms.Queue("small."+r.Name), jms.NewDestination(jms.KindTempQueue, "ID:gone:1")
	for _, conn := range []*jms.Connection{r.Stomp, r.OpenWire} {
		for range 20 {
			tx := conn.Begin()
			require.NoError(r, conn.Send(tx.Bind(r.Ctx), small, jms.NewBytesMessage(make([]byte, 190<<10))))
			require.NoError(r, conn.Send(tx.Bind(r.Ctx), gone, jms.NewTextMessage("refused")))
			require.ErrorIs(r, tx.Commit(r.Ctx), jms.ErrRefused)
		}
	}
	assert.Empty(r, r.Drain(small))
}

// refusedForward needs the refusal to be noticed before the COMMIT, after which the input would be stuck.
func refusedForward(r *Rig) {
	gone, out := jms.NewDestination(jms.KindTempQueue, "ID:gone:1"), jms.Queue(r.Name+".out")
	texts := r.fill(r.Queue, 10)
	s, k := r.Consumer(jms.Transacted, r.Queue, jms.ConsumerConfig{
		Redelivery: jms.RedeliveryPolicy{MaxDeliveries: jms.Unlimited, Delay: jms.NoDelay},
	})
	for range texts {
		require.NoError(r, s.Send(r.Ctx, gone, r.Next(k)))
		require.ErrorContains(r, s.Commit(r.Ctx), "DestinationDoesNotExistException")
		require.NoError(r, s.Send(r.Ctx, out, r.Next(k)))
		require.NoError(r, s.Commit(r.Ctx))
	}
	require.NoError(r, s.Close(r.Ctx))
	assert.Empty(r, r.Drain(r.Queue))
	assert.Equal(r, texts, r.Drain(out))
}

// refusedAck shows the consumer an id that looks like the broker's own, so that only the broker can
// turn it down.
func refusedAck(r *Rig) {
	in, out := jms.NewTextMessage("in"), jms.Queue(r.Name+".out")
	require.NoError(r, in.SetProperty("message-id", "ID:chosen:1:1:1"))
	require.NoError(r, r.OpenWire.Send(r.Ctx, r.Queue, in))
	s, k := r.Consumer(jms.Transacted, r.Queue, jms.ConsumerConfig{})
	require.NoError(r, s.Send(r.Ctx, out, r.Next(k)))
	require.ErrorIs(r, s.Commit(r.Ctx), jms.ErrRolledBack)
	require.NoError(r, s.Close(r.Ctx))
	assert.Empty(r, r.Drain(out))
	assert.Equal(r, []string{"in"}, r.Drain(r.Queue))
}

func chosenID(r *Rig) {
	msg := jms.NewTextMessage("chosen")
	msg.SetID("ID:order,7")
	for _, way := range [][2]*jms.Connection{{r.OpenWire, r.Stomp}, {r.OpenWire, r.OpenWire}, {r.Stomp, r.OpenWire}} {
		got := r.pass(way[0], way[1], msg)
		properties, _ := got.Properties()
		assert.Equal(r, "ID:order,7", got.ID())
		assert.Empty(r, properties)
	}
	assert.Empty(r, r.Drain(r.Queue))
}

// copiedStamp plays a forwarder that copies every property, whose message must not pass for a repeat.
func copiedStamp(r *Rig) {
	msg := jms.NewTextMessage("copy")
	require.NoError(r, msg.SetProperty("gojmsId", "ID:other:1:1:1:1,ID:first"))
	for _, reader := range []*jms.Connection{r.Stomp, r.OpenWire} {
		assert.NotEqual(r, "ID:first", r.pass(r.OpenWire, reader, msg).ID())
	}
}

func foreignID(r *Rig) {
	msg := jms.NewTextMessage("chosen")
	require.NoError(r, msg.SetProperty("message-id", "ID:order-7")) // as a sender's own id would look
	r.pass(r.OpenWire, r.Stomp, msg)
	assert.ErrorContains(r, r.fault(), "whose sender chose its id")
	assert.Equal(r, []string{"chosen"}, r.Drain(r.Queue))
}

func temporaryQueues(r *Rig) {
	for _, mode := range []jms.AckMode{jms.AutoAck, jms.Transacted} { // the second is on another socket
		temp, err := r.Stomp.TempQueue(r.Ctx)
		require.NoError(r, err)
		_, k := r.Consumer(mode, temp, jms.ConsumerConfig{})
		request := jms.NewTextMessage("request")
		request.SetReplyTo(temp)
		for _, replier := range []*jms.Connection{r.OpenWire, r.Stomp} {
			replyTo := r.pass(r.Stomp, replier, request).ReplyTo()
			require.NoError(r, replier.Send(r.Ctx, replyTo, jms.NewTextMessage("reply")))
			assert.Equal(r, temp, r.Next(k).Destination())
		}
	}
}

func forgedBrowseEnd(r *Rig) {
	forged := jms.NewTextMessage("forged")
	require.NoError(r, forged.SetProperty("browser", "end"))
	require.NoError(r, r.Stomp.Send(r.Ctx, r.Queue, forged))
	other := jms.Queue(r.Name + ".other")
	want := append(r.fill(other, 100), "forged")
	var got []string
	for msg, err := range r.Stomp.Browse(r.Ctx, jms.Composite(r.Queue, other), "") {
		require.NoError(r, err)
		got = append(got, r.Text(msg))
	}
	assert.ElementsMatch(r, want, got)
}

func largeMessage(r *Rig) {
	text := strings.Repeat("x", 100<<10)
	assert.Len(r, r.Text(r.pass(r.Stomp, r.Stomp, jms.NewTextMessage(text))), len(text))
}

// Oversized checks a broker that takes frames of at most limit bytes.
func Oversized(r *Rig, limit int) {
	_, k := r.Consumer(jms.AutoAck, r.Queue, jms.ConsumerConfig{})
	for _, huge := range []*jms.Message{jms.NewTextMessage(strings.Repeat("x", limit+1)), jms.NewBytesMessage(make([]byte, 20*limit))} {
		err := r.Stomp.Send(r.Ctx, r.Queue, huge)
		assert.ErrorIs(r, err, jms.ErrRefused)
		assert.ErrorContains(r, err, "maximum frame size")
		assert.ErrorIs(r, r.Stomp.SendBatch(r.Ctx, r.Queue, []*jms.Message{jms.NewTextMessage("x"), huge}), jms.ErrRefused)
	}
	require.NoError(r, r.Stomp.Send(r.Ctx, r.Queue, jms.NewTextMessage(strings.Repeat("x", limit-1000))))
	assert.Len(r, r.Text(r.Next(k)), limit-1000)
}

// ForeignResponder has a raw STOMP client acknowledge a request that was sent over OpenWire, and
// answer it under the message id that it sees.
func ForeignResponder(t *testing.T, addr, openWireURL string) {
	r := NewRig(t, "stomp://"+addr, openWireURL)
	for _, replyQueue := range []jms.Destination{{}, jms.Queue(r.Name + ".replies")} {
		for _, correlationID := range []string{"", "mine"} {
			queue := jms.Queue(rand.Text())
			var asking sync.WaitGroup
			asking.Go(func() {
				tpl := template.New(r.OpenWire, template.ReplyQueue(replyQueue))
				reply, err := template.Request[string](r.Ctx, tpl, queue, "question", template.CorrelationID(correlationID))
				assert.NoError(t, err)
				assert.Equal(t, "answer", reply)
			})
			play(t, addr, `
				a> SUBSCRIBE id:s ack:client-individual destination:/queue/`+queue.Name()+`
				a< MESSAGE message-id:=id reply-to:=to ack:=ack | question
				a> SEND destination:$to correlation-id:$id | answer
				a> ACK id:$ack receipt:1
				a< RECEIPT`)
			asking.Wait()
		}
	}
}
