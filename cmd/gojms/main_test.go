package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/internal/commandtest"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

// program is the test binary, which acts as the command when a test starts it.
var program string

func TestMain(m *testing.M) {
	const actAsCommand = "TEST_RUNS_GOJMS_MAIN"
	if os.Getenv(actAsCommand) != "" {
		main()
	}
	os.Setenv(actAsCommand, "1")
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	program, _ = os.Executable()
	goleak.VerifyTestMain(m)
}

func TestCommands(t *testing.T) {
	t.Run("OpenWire", func(t *testing.T) { commandtest.Run(t, program, mqtest.Start(t).URL()) })
	t.Run("STOMP", func(t *testing.T) {
		commandtest.Run(t, program, strings.Replace(mqtest.Start(t).URL(), "tcp", "stomp", 1))
	})
}

func newShell(t *testing.T, options ...mqtest.Option) (*commandtest.Shell, *mqtest.Broker) {
	b := mqtest.Start(t, options...)
	return commandtest.NewShell(t, program, b.URL()), b
}

func TestWrongUsageIsExplainedAndDoesNothing(t *testing.T) {
	s, b := newShell(t)
	for args, want := range map[string]string{
		"sned q":                              "Did you mean this?",
		"send":                                "too few arguments",
		"send q two words":                    "too many arguments",
		"send q x --colour":                   "unknown flag: --colour",
		"send q x --json --bytes":             "none of the others",
		"send q x --file f":                   "not both",
		"send q x --priority 10":              "from 0 to 9",
		"send q x --ttl 5":                    `must be a duration like "30s"`,
		"send q x --delay -1s":                "negative",
		"send q x -p region":                  "NAME=VALUE",
		"send q x -p n:byte=300":              "does not fit",
		"send q x -p n:integer=3":             "is not string",
		"send q x -p JMSType=a":               "it is a header",
		"send q x --ca nothing.pem":           "--ca",
		"send q x --ca main.go":               "holds no PEM certificate",
		"send q x --url tcp://":               "host",
		"send tcp://me:hunter2@a:1 q":         "write queue://name",
		"receive topic://t --durable d":       "--client-id",
		"receive q --durable d --client-id c": "topic://name",
		"receive q --timeout 0":               "above 0",
		"purge q --yes --count 0":             "at least 1",
		"purge q --yes --selector=":           "--selector is empty",
		"purge q --yes --url=":                "--url is empty",
		"broker --listen 0 --data=":           "--data is empty",
		"purge topic://t --yes":               "not a queue",
		"move q queue://q --yes":              "both the source and the target",
		"move q.> q.parked --yes":             "both the source and the target",
		"move q other,q --yes":                "both the source and the target",
		"dlq":                                 "list or retry",
		"dlq lsit":                            "unknown command",
		"bridge q tcp://me:hunter2@a:1 q q":   "write queue://name",
	} {
		errors := s.Command("", strings.Fields(args)...).Exits(exitUsage)
		assert.Contains(t, errors, want, args)
		assert.NotContains(t, errors, "hunter2")
	}
	for _, login := range []string{"me:a,hunter2", "me:a hunter2", `me:a"hunter2`, "me@corp:hunter2"} {
		url := "tcp://" + login + "@127.0.0.1:1"
		for _, args := range [][]string{{url}, {"send", url, "q"}, {"browse", "failover:(" + url + ")"}, {"broker", "--listen", url}} {
			assert.NotContains(t, s.Command("", args...).Exits(exitUsage), "hunter2")
		}
	}
	s.Env = nil
	assert.Contains(t, s.Command("", "send", "q", "x").Exits(exitUsage), "give --url or set GOJMS_URL")
	assert.Empty(t, b.Snapshot().Queues)
}

func TestLoginsComeFromTheURLOrTheEnvironment(t *testing.T) {
	const password = "p@ss/hunter2"
	b := mqtest.Start(t, mqtest.WithLogin("app", password), mqtest.WithLogin("ops", "a,hunter2"))
	s := commandtest.NewShell(t, program, b.URL(), gojms.WithCredentials("app", password))
	as := func(login string) string { return strings.Replace(b.URL(), "://", "://"+login+"@", 1) }
	for _, c := range []struct {
		env, args string
		code      int
	}{
		{"GOJMS_USER=app GOJMS_PASSWORD=" + password, "-u " + b.URL(), 0},
		{"GOJMS_USER=other GOJMS_PASSWORD=" + password, "--user app -u " + b.URL(), 0},
		{"GOJMS_PASSWORD=" + password, "-u " + as("app"), 0},
		{"GOJMS_USER=other GOJMS_PASSWORD=other", "-u " + as("app:p%40ss%2Fhunter2"), 0},
		{"", "-u " + as("ops:a,hunter2"), 0},
		{"GOJMS_PASSWORD=other", "--user ops -u " + as("ops:a,hunter2"), 0},
		{"GOJMS_PASSWORD=" + password, "-u failover:(" + as("app") + ")", 0},
		{"GOJMS_PASSWORD=" + password, "-u " + b.URL() + "?jms.userName=app", 0},
		{"GOJMS_PASSWORD=" + password, "-u " + b.URL(), exitUsage},
		{"GOJMS_USER=app GOJMS_PASSWORD=hunter2", "-u " + b.URL(), exitUnreachable},
		{"GOJMS_URL=" + as("app:hunter2"), "--help", 0},
	} {
		s.Env = strings.Fields(c.env)
		p := s.Command("", strings.Fields("send q x "+c.args)...)
		assert.NotContains(t, p.Exits(c.code)+p.Out.String(), "hunter2")
	}
	assert.Equal(t, 8, b.Depth(jms.Queue("q")))

	open := mqtest.Start(t)
	s.Env = []string{"GOJMS_FROM_USER=app", "GOJMS_FROM_PASSWORD=" + password}
	assert.Equal(t, "forwarded 4 messages\n", s.Output("", "bridge", b.URL(), "q", open.URL(), "q", "-n", "4"))
}

// feed yields lines, and records how far it has got ahead of the broker.
type feed struct {
	broker            *mqtest.Broker
	line              string
	total, fed, ahead int
}

func (f *feed) Read(p []byte) (n int, err error) {
	if f.fed == f.total {
		return 0, io.EOF
	}
	for ; f.fed < f.total && n+len(f.line) <= len(p); f.fed++ {
		n += copy(p[n:], f.line)
	}
	f.ahead = max(f.ahead, f.fed-int(f.broker.Stats(jms.Queue("q")).Enqueued))
	return n, nil
}

func TestSendReadsNoFurtherAheadThanItsWindow(t *testing.T) {
	s, b := newShell(t)
	input := &feed{broker: b, line: strings.Repeat("x", 99) + "\n", total: 100_000}
	p := s.Command("", "send", "q")
	p.Stdin = input
	p.Exits(0)
	assert.Equal(t, input.total, b.Depth(jms.Queue("q")))
	assert.Less(t, input.ahead, 6000)
}

func TestARefusedMessageStaysWhereItWas(t *testing.T) {
	s, b := newShell(t, mqtest.WithPolicy(jms.Queue("full"), mqtest.Policy{MemoryLimit: 50 << 10, FailWhenFull: true}))
	s.Output(commandtest.Numbers(500), "send", "q")
	assert.Contains(t, s.Command("", "move", "q", "full", "--yes").Exits(exitFailed), "refused")
	moved := b.Depth(jms.Queue("full"))
	assert.Contains(t, s.Command(commandtest.Numbers(500), "send", "full").Exits(exitFailed), "line 1: ")
	assert.Equal(t, commandtest.Numbers(500), s.Output("", "receive", "full", "-n", fmt.Sprint(moved))+s.Lines("q"))
}

func TestTransfersOutliveCutLinks(t *testing.T) {
	s, near := newShell(t)
	far := mqtest.Start(t)
	const n = 3000
	s.Output(commandtest.Numbers(n), "send", "a")
	move, bridge := s.Command("", "move", "a", "b", "--yes"), s.Command("", "bridge", near.URL(), "b", far.URL(), "c")
	arrivals, seen := far.Watch(jms.Queue("c")), map[string]bool{}
	bridge.Begin()
	require.NoError(t, near.WaitConsumers(s.Ctx, jms.Queue("b"), 1))
	move.Begin()
	for len(seen) < n {
		messages, err := arrivals.Next(s.Ctx, 1)
		require.NoError(t, err)
		if text, _ := messages[0].Text(); !seen[text] {
			if seen[text] = true; len(seen)%1000 == 1 {
				near.CutLinks()
				far.CutLinks()
			}
		}
	}
	move.Exits(0)
	assert.Zero(t, near.Depth(jms.Queue("a")))
	s.Interrupt(bridge)
	bridge.Exits(0)
}

func TestABridgeWaitsForItsTarget(t *testing.T) {
	s, near := newShell(t)
	far, q := mqtest.Start(t), jms.Queue("q")
	bridge := s.Command("", "bridge", near.URL(), "q", far.URL(), "q", "--count", "3").Begin()
	require.NoError(t, near.WaitConsumers(s.Ctx, q, 1))
	require.NoError(t, far.Stop())
	s.Output(commandtest.Numbers(3), "send", "q")
	require.NoError(t, near.WaitInFlight(s.Ctx, q, 3))
	require.NoError(t, far.Restart(s.Ctx))
	bridge.Exits(0)
	assert.Zero(t, near.Depth(q))
	assert.Equal(t, commandtest.Numbers(3), s.Output("", "browse", "q", "--url", far.URL()))
}

// onTerminal starts p with its output on a terminal, and returns the screen's side of that.
func onTerminal(t *testing.T, p *commandtest.Process) io.Reader {
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Skip("no pseudo-terminal:", err)
	}
	t.Cleanup(func() { screen.Close() })
	defer terminal.Close()
	p.Stdout, p.Stderr = terminal, terminal
	p.Begin()
	return screen
}

func readUntil(t *testing.T, r io.Reader, end string) string {
	var text []byte
	for next := make([]byte, 1); !strings.HasSuffix(string(text), end); text = append(text, next...) {
		_, err := io.ReadFull(r, next)
		require.NoError(t, err, "after %q", text)
	}
	return string(text)
}

func TestMessagesCannotDriveATerminal(t *testing.T) {
	s, _ := newShell(t)
	const text = "\x1b]0;title\a\u009b2J\r\u202eé\t"
	s.Fill("q", jms.NewTextMessage(text), jms.NewBytesMessage([]byte{0x9b, 0x7f}), jms.NewTextMessage("end"))
	screen := onTerminal(t, s.Command("", "browse", "q"))
	assert.Equal(t, `\x1b]0;title\a\u009b2J\r\u202eé`+"\t\r\n"+`\x9b\x7f`+"\r\nend", readUntil(t, screen, "end"))
	assert.Equal(t, text+"\n\x9b\x7f\nend\n", s.Output("", "browse", "q"), "a pipe gets the bytes as they are")
}

func TestProgressShowsOnlyOnATerminal(t *testing.T) {
	s, b := newShell(t)
	assert.Empty(t, s.Command(commandtest.Numbers(1200), "send", "a").Exits(0))
	readUntil(t, onTerminal(t, s.Command("", "bridge", b.URL(), "a", b.URL(), "b")), "forwarded 1,200 messages, ")
}

func TestHelpAndCompletionCoverEveryCommand(t *testing.T) {
	s, _ := newShell(t)
	commands := s.Output("", "__complete", "") + s.Output("", "__complete", "dlq", "")
	for _, name := range []string{"send", "receive", "browse", "stat", "purge", "move", "dlq list", "dlq retry", "bridge", "broker"} {
		assert.Contains(t, commands, strings.TrimPrefix(name, "dlq ")+"\t")
		assert.Contains(t, s.Output("", append(strings.Fields(name), "--help")...), "Examples:\n  gojms "+name)
	}
	assert.Contains(t, s.Output("", "completion", "bash"), "__start_gojms")
}

func TestAnEmptyFlagClearsAHeader(t *testing.T) {
	s, b := newShell(t)
	s.Output(`{"body":"a","type":"t","groupId":"g","correlationId":"c","replyTo":"r"}`,
		"send", "q", "--json", "--type=", "--group=", "--correlation-id=", "--reply-to=")
	m := b.Peek(jms.Queue("q"), 1)[0]
	assert.Empty(t, m.Type()+m.GroupID()+m.CorrelationID()+m.ReplyTo().String())
}

func TestMoveSaysWhenNewMessagesHaveOvertakenOldOnes(t *testing.T) {
	const q = "Consumer.A.VirtualTopic.t" // which gets each copy back
	// Behind maxUnsettled others, the last may come before the copies, or be prefetched among them.
	for _, urgent := range []int{maxUnsettled, 2 * maxUnsettled} {
		s, b := newShell(t, mqtest.WithPolicy(jms.Queue(q), mqtest.Policy{Prioritized: true}))
		s.Output(commandtest.Numbers(urgent), "send", q, "--priority", "9")
		s.Output("", "send", q, "last", "--priority", "0")
		var out strings.Builder
		move := s.Command("", "move", q, "topic://VirtualTopic.t", "--yes", "--url", "stomp://"+b.Addr())
		move.Stdout = &out
		move.Begin()
		if move.Wait() == nil && urgent == maxUnsettled {
			assert.Equal(t, "moved "+messages(maxUnsettled+1)+"\n", out.String())
		} else {
			assert.Equal(t, exitIncomplete, move.ProcessState.ExitCode())
			assert.Contains(t, move.Errors.String(), "overtaken")
		}
		assert.Equal(t, urgent+1, b.Depth(jms.Queue(q)))
	}
}

func TestAMoveOverSTOMPKeepsABodyThatItCannotSee(t *testing.T) {
	s, b := newShell(t)
	s.Fill("q", jms.NewTextMessage("text"), jms.NewStreamMessage("stream"))
	assert.Contains(t, s.Command("", "move", "q", "other", "--yes", "--url", "stomp://"+b.Addr()).Exits(exitFailed), "tcp://")
	assert.Equal(t, "text\n", s.Lines("other"))
	assert.Equal(t, `["stream"]`+"\n", s.Output("", "browse", "q"))
}

func TestSendIsConfirmedWhateverTheURLSays(t *testing.T) {
	s, b := newShell(t)
	b.RefuseNextSend(jms.Queue("q"), "no room")
	errors := s.Command("", "send", "q", "x", "--url", b.URL()+"?jms.useAsyncSend=true").Exits(exitFailed)
	assert.Regexp(t, `^gojms: send .*no room`, errors)
}

func TestAReceiveOverSTOMPKeepsABodyThatItCannotSee(t *testing.T) {
	s, b := newShell(t)
	for _, flags := range [][]string{{"--count", "3"}, {"--timeout", "5s"}} {
		q := s.Queue()
		s.Fill(q, jms.NewTextMessage("text"), jms.NewStreamMessage("stream"), jms.NewTextMessage("later"))
		var out strings.Builder
		p := s.Command("", append([]string{"receive", q, "--url", "stomp://" + b.Addr()}, flags...)...)
		p.Stdout = &out
		assert.Contains(t, p.Exits(exitFailed), "tcp://")
		assert.Equal(t, "text\n", out.String())
		assert.Equal(t, `["stream"]`+"\nlater\n", s.Output("", "browse", q))
	}
}

func TestSendDoesNotWaitForMoreThanAShortFirstLine(t *testing.T) {
	s, _ := newShell(t)
	for _, line := range []string{"", "1"} {
		q := s.Queue()
		k, p := s.Consumer(jms.Queue(q)), s.Command("", "send", q)
		p.Stdin = nil
		in, err := p.StdinPipe()
		require.NoError(t, err)
		p.Begin()
		_, err = fmt.Fprintln(in, line)
		require.NoError(t, err)
		text, err := s.Next(k).Text()
		require.NoError(t, err)
		assert.Equal(t, line, text)
		require.NoError(t, in.Close())
		p.Exits(0)
	}
}
