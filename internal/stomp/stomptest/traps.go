package stomptest

import (
	"crypto/rand"
	"strings"
	"sync"
	"testing"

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
	"a hidden body fails, and is kept":             hiddenBodies,
	"a hidden dead letter stays":                   hiddenDeadLetter,
	"an unknown Java object stalls no queue":       unknownObject,
	"an unknown Java object stalls no subscriber":  unknownObjectOnDurable,
	"a zero byte in compressed text ends no frame": compressedZero,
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
