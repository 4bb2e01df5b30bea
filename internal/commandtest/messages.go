package commandtest

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

var messageTests = []test{
	{"flags set headers and typed properties", sendSetsHeaders},
	{"lines arrive whole and in order", linesArriveWhole},
	{"a bad line is named and ends the send", badLineEndsTheSend},
	{"a file is one message", fileIsOneMessage},
	{"JSON reproduces every message", jsonReproducesMessages},
	{"receive takes no more than its count", receiveTakesItsCount},
	{"receive acknowledges only what it has written", receiveKeepsWhatItCannotWrite},
	{"receive follows a queue until interrupted", receiveFollows},
	{"a durable subscription keeps messages between runs", durableKeepsMessages},
	{"selectors choose messages or are refused", selectorsChoose},
	{"stat counts", statCounts},
}

func sendSetsHeaders(s *Shell) {
	q, began := s.Queue(), time.Now()
	s.Output("", "send", "queue://"+q, "hello, world", "--priority", "7", "--ttl", "1h", "--delay", "300ms", "--non-persistent",
		"--correlation-id", "c", "--reply-to", "topic://answers", "--type", "greeting",
		"-p", "region=eu,uk=1", "-p", "n:int=5", "-p", "a:b:string=007")
	m := s.Next(s.Consumer(jms.Queue(q)))
	assert.GreaterOrEqual(s, time.Since(began), 300*time.Millisecond)
	assert.Equal(s, []any{"hello, world", 7, false, "c", jms.Topic("answers"), "greeting"},
		[]any{s.text(m), m.Priority(), m.Persistent(), m.CorrelationID(), m.ReplyTo(), m.Type()})
	assert.WithinDuration(s, began.Add(time.Hour), m.Expiration(), 5*time.Minute)
	want := map[string]any{"region": "eu,uk=1", "n": int32(5), "a:b": "007"}
	if !s.caps.TypedProperties {
		want["n"] = "5"
	}
	properties, err := m.Properties()
	require.NoError(s, err)
	assert.Subset(s, properties, want)
}

func linesArriveWhole(s *Shell) {
	q, long := s.Queue(), strings.Repeat("é", 300_000)
	s.Output("\ufeffwindows\r\n\n \ttabs \n"+long+"\n"+Numbers(1500)+"no newline", "send", q)
	s.Output("\xff\xfeU\x00\xe9\x00\r\x00\n\x00", "send", q)
	want := "windows\n\n \ttabs \n" + long + "\n" + Numbers(1500) + "no newline\nUé\n"
	assert.Equal(s, want, s.Output("", "receive", q, "--count", "1506"))
	assert.Empty(s, s.Drain(q))
}

func badLineEndsTheSend(s *Shell) {
	q := s.Queue()
	errors := s.Command("a\nb\ncaf\xe9\nd\n", "send", q).Exits(1)
	assert.Contains(s, errors, "sent 2 messages")
	assert.Contains(s, errors, "line 3: the text is not UTF-8")
	errors = s.Command(`{"body":"c"}`+"\n\n"+`{"order":1}`+"\n", "send", q, "--json").Exits(1)
	assert.Contains(s, errors, "line 3: not a message")
	assert.Equal(s, "a\nb\nc\n", s.Lines(q))
}

func fileIsOneMessage(s *Shell) {
	q, file, data := s.Queue(), filepath.Join(s.TempDir(), "image"), []byte("\xff\xfe\x00\r\n\r")
	require.NoError(s, os.WriteFile(file, data, 0o600))
	s.Output("", "send", q, "--bytes", "--file", file)
	s.Output("two\nlines\n", "send", q, "--file", "-")
	messages := s.Drain(q)
	require.Len(s, messages, 2)
	got, err := messages[0].Bytes()
	require.NoError(s, err)
	assert.Equal(s, data, got)
	assert.Equal(s, "two\nlines\n", s.text(messages[1]))
}

// samples returns a message of each kind that the broker takes, with properties of every type.
func (s *Shell) samples() []*jms.Message {
	values := map[string]any{
		"bool": true, "byte": int8(-1), "short": int16(2), "int": int32(3), "long": int64(math.MaxInt64),
		"float": float32(0.1), "double": 2.0, "text": "a:\\\n\x1b😀", "char": jms.Char('é'),
	}
	if s.caps.TypedProperties {
		values["bytes"] = []byte{0, 255}
	}
	messages := []*jms.Message{jms.NewTextMessage(""), jms.NewTextMessage("two\nlines"), jms.NewBytesMessage([]byte{0, '\n', 255})}
	if s.caps.MapBodies {
		messages = append(messages, jms.NewMapMessage(values))
	}
	if s.caps.StreamBodies && s.caps.ObjectBodies {
		messages = append(messages, jms.NewEmptyMessage(), jms.NewStreamMessage(int8(1), nil, "s", 1.5), jms.NewObjectMessage([]byte{0xac, 0xed}))
	}
	for _, m := range messages {
		m.SetCorrelationID("c")
		m.SetType("t")
		m.SetReplyTo(jms.Queue("answers"))
		require.NoError(s, m.SetPriority(6))
		require.NoError(s, m.SetTTL(time.Hour))
		for name, value := range values {
			if s.caps.TypedProperties || name == "text" {
				require.NoError(s, m.SetProperty(name, value))
			}
		}
	}
	return messages
}

// contents returns what a copy of each message must have too.
func (s *Shell) contents(messages []*jms.Message) (envelopes []jms.Envelope) {
	for _, m := range messages {
		e, err := m.Envelope()
		require.NoError(s, err)
		e.Destination, e.Timestamp, e.Sequence, e.Redeliveries = jms.Destination{}, time.Time{}, 0, 0
		envelopes = append(envelopes, e)
	}
	return envelopes
}

func jsonReproducesMessages(s *Shell) {
	original, duplicate, samples := s.Queue(), s.Queue(), s.samples()
	s.Fill(original, samples...)
	s.Output(s.Output("", s.look("browse", original, "--json")...), "send", duplicate, "--json")
	want := s.contents(s.Drain(original))
	require.Len(s, want, len(samples))
	assert.Equal(s, want, s.contents(s.Drain(duplicate)))
}

func receiveTakesItsCount(s *Shell) {
	q := s.Queue()
	s.Output(Numbers(705), "send", q)
	assert.Equal(s, Numbers(2), s.Output("", s.look("browse", q, "-n", "2")...))
	got := s.Output("", "receive", q, "-n", "2") + s.Output("", "receive", q, "-n", "700") + s.Lines(q)
	assert.Equal(s, Numbers(705), got)

	assert.Empty(s, s.Output("", "receive", q, "--timeout", "50ms"))
	assert.Contains(s, s.Command("", "receive", q, "-n", "1", "--timeout", "50ms").Exits(4), "received 0 of 1 message")
}

func receiveKeepsWhatItCannotWrite(s *Shell) {
	q := s.Queue()
	s.Output(Numbers(3), "send", q)
	readOnly, err := os.Open(os.DevNull)
	require.NoError(s, err)
	defer readOnly.Close()
	p := s.Command("", "receive", q, "-n", "3")
	p.Stdout = readOnly
	assert.Contains(s, p.Exits(1), "write")
	assert.Equal(s, Numbers(3), s.Lines(q))
}

func receiveFollows(s *Shell) {
	q := s.Queue()
	sender, receiver := s.Command("", "send", q), s.Command("", "receive", q)
	sender.Stdin, receiver.Stdout = nil, nil
	in, err := sender.StdinPipe()
	require.NoError(s, err)
	pipe, err := receiver.StdoutPipe()
	require.NoError(s, err)
	out := bufio.NewReader(pipe)
	sender.Begin()
	receiver.Begin()
	for _, line := range []string{"first\n", "2\n"} {
		_, err := io.WriteString(in, line)
		require.NoError(s, err)
		got, err := out.ReadString('\n')
		require.NoError(s, err)
		assert.Equal(s, line, got)
	}
	_, err = io.WriteString(in, "half a li")
	require.NoError(s, err)
	s.Interrupt(sender)
	assert.Contains(s, sender.Exits(130), "sent 2 messages")
	s.Interrupt(receiver)
	receiver.Exits(0)
	assert.Empty(s, s.Drain(q))
}

func durableKeepsMessages(s *Shell) {
	name := s.Queue()
	receive := []string{"receive", "topic://" + name, "--durable", "audit", "--client-id", name}
	s.Output("", append(receive, "--timeout", "1ms")...)
	s.Output(Numbers(2), "send", "topic://"+name)
	assert.Equal(s, Numbers(2), s.Output("", append(receive, "-n", "2")...))
}

func selectorsChoose(s *Shell) {
	q, other := s.Queue(), s.Queue()
	for _, colour := range []string{"red", "green", "blue", "grey"} {
		s.Output("", "send", q, colour, "-p", "colour="+colour)
	}
	if !s.caps.Selectors {
		assert.Contains(s, s.Command("", "purge", q, "--yes", "-s", "colour = 'red'").Exits(1), "no selectors")
		assert.Len(s, s.Drain(q), 4)
		return
	}
	assert.Equal(s, "green\ngrey\n", s.Output("", "browse", q, "-s", "colour LIKE 'g%'"))
	assert.Equal(s, "blue\n", s.Output("", "receive", q, "-s", "colour = 'blue'", "-n", "1"))
	assert.Equal(s, "moved 1 message\n", s.Output("", "move", q, other, "-y", "-s", "colour = 'green'"))
	assert.Equal(s, "purged 1 message\n", s.Output("", "purge", q, "-y", "-s", "colour = 'grey'"))
	assert.Contains(s, s.Command("", "purge", q, "-y", "-s", "colour = ").Exits(1), "colour =")
	assert.Equal(s, "red\n", s.Lines(q))
	assert.Equal(s, "green\n", s.Lines(other))
}

func statCounts(s *Shell) {
	q, watched := s.Queue(), s.Queue()
	s.Output(Numbers(5), "send", q)
	s.Output("", "receive", q, "-n", "2")
	s.Consumer(jms.Queue(watched))
	totals, none := []string{"5", "2"}, "0"
	if s.caps.System == "rabbitmq" {
		totals, none = []string{"-", "-"}, "-"
	} else {
		assert.Contains(s, s.Output("", "stat", "--timeout", "1m"), "queue://"+q)
	}
	assert.Equal(s, []string{
		"DESTINATION", "PENDING", "CONSUMERS", "ENQUEUED", "DEQUEUED",
		"queue://" + q, "3", "0", totals[0], totals[1],
		"queue://" + watched, "0", "1", none, none,
	}, strings.Fields(s.Output("", "stat", q, watched, "--timeout", "1m")))
	assert.Contains(s, s.Output("", "stat", q, "--json", "--timeout", "1m"), fmt.Sprintf(`{"destination":"queue://%s","pending":3,"consumers":0,`, q))
	assert.Contains(s, s.Command("", "stat", s.Queue(), "--timeout", "1m").Exits(1), "no queue")
}
