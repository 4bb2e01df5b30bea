// Package commandtest holds the tests of the gojms command that need a broker, so that the same ones
// run on mqtest and on real brokers. They run the command as a process of its own.
package commandtest

import (
	"bytes"
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
)

// Run runs every test on the broker at url. The program is the gojms command.
func Run(t *testing.T, program, url string) {
	for _, test := range slices.Concat(messageTests, transferTests) {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.run(NewShell(t, program, url))
		})
	}
}

type test struct {
	name string
	run  func(*Shell)
}

// Shell runs the command for one test, and has a connection of its own to the command's broker.
type Shell struct {
	*testing.T
	// Ctx has a deadline that matters only if the test fails.
	Ctx context.Context
	// Env holds the command's variables whose names start with GOJMS_.
	Env  []string
	URL  string
	Conn *jms.Connection

	program string
	caps    jms.Capabilities
}

// NewShell returns a shell whose GOJMS_URL is url.
func NewShell(t *testing.T, program, url string, options ...gojms.Option) *Shell {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	conn, err := gojms.Connect(ctx, url, options...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close(context.WithoutCancel(ctx))) })
	return &Shell{T: t, Ctx: ctx, Env: []string{"GOJMS_URL=" + url}, URL: url, Conn: conn, program: program, caps: conn.Status().Capabilities}
}

// Process is one run of the command.
type Process struct {
	*exec.Cmd
	Out, Errors bytes.Buffer
	shell       *Shell
}

// Command returns a process that has not started, so that its streams can still be replaced.
func (s *Shell) Command(input string, args ...string) *Process {
	p := &Process{Cmd: exec.CommandContext(s.Ctx, s.program, args...), shell: s}
	p.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GOJMS_") }), s.Env...)
	p.Stdin, p.Stdout, p.Stderr = strings.NewReader(input), &p.Out, &p.Errors
	return p
}

// Begin starts the process, which the test's cleanup kills.
func (p *Process) Begin() *Process {
	p.shell.Helper()
	require.NoError(p.shell, p.Start())
	p.shell.Cleanup(p.Kill)
	return p
}

// Kill ends the process at once, if it is running, and waits for that.
func (p *Process) Kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

// Exits runs the process or waits for it, requires the exit code, and returns the standard error.
func (p *Process) Exits(code int) string {
	p.shell.Helper()
	if p.Process == nil {
		p.Begin()
	}
	err := p.Wait()
	require.Equal(p.shell, code, p.ProcessState.ExitCode(), "%q: %v\n%s", p.Args[1:], err, &p.Errors)
	return p.Errors.String()
}

// Output runs the command, requires it to succeed, and returns its standard output.
func (s *Shell) Output(input string, args ...string) string {
	s.Helper()
	p := s.Command(input, args...)
	p.Exits(0)
	return p.Out.String()
}

// Queue returns the name of a new queue.
func (s *Shell) Queue() string { return "command." + rand.Text()[:12] }

// Numbers returns the lines from "1" to n.
func Numbers(n int) string {
	var lines []byte
	for i := 1; i <= n; i++ {
		lines = append(strconv.AppendInt(lines, int64(i), 10), '\n')
	}
	return string(lines)
}

// Fill puts messages on a queue.
func (s *Shell) Fill(queue string, messages ...*jms.Message) {
	s.Helper()
	for _, m := range messages {
		require.NoError(s, s.Conn.SendAsync(s.Ctx, jms.Queue(queue), m, nil))
	}
	require.NoError(s, s.Conn.Flush(s.Ctx))
}

// Consumer returns a consumer that acknowledges what it receives.
func (s *Shell) Consumer(dest jms.Destination) *jms.Consumer {
	s.Helper()
	session, err := s.Conn.NewSession(jms.AutoAck)
	require.NoError(s, err)
	k, err := session.NewConsumer(s.Ctx, dest, jms.ConsumerConfig{})
	require.NoError(s, err)
	return k
}

// Next waits for a message.
func (s *Shell) Next(k *jms.Consumer) *jms.Message {
	s.Helper()
	m, err := k.Receive(s.Ctx)
	require.NoError(s, err)
	return m
}

// Drain consumes all that a queue holds.
func (s *Shell) Drain(queue string) (messages []*jms.Message) {
	s.Helper()
	end := jms.NewEmptyMessage()
	end.SetType("end")
	require.NoError(s, end.SetPriority(0))
	s.Fill(queue, end)
	k := s.Consumer(jms.Queue(queue))
	for m := s.Next(k); m.Type() != end.Type(); m = s.Next(k) {
		messages = append(messages, m)
	}
	require.NoError(s, k.Close(s.Ctx))
	return messages
}

// Lines consumes all that a queue holds, and returns each text as a line.
func (s *Shell) Lines(queue string) string {
	s.Helper()
	var lines strings.Builder
	for _, m := range s.Drain(queue) {
		lines.WriteString(s.text(m) + "\n")
	}
	return lines.String()
}

func (s *Shell) text(m *jms.Message) string {
	s.Helper()
	text, err := m.Text()
	require.NoError(s, err)
	return text
}

// look returns the arguments that show a queue's messages and leave them there.
func (s *Shell) look(args ...string) []string {
	if s.caps.Browse {
		return args
	}
	return append(args, "--requeue")
}

// Interrupt does what Ctrl-C does. It skips the test on Windows, which cannot signal a process.
func (s *Shell) Interrupt(p *Process) {
	s.Helper()
	if runtime.GOOS == "windows" {
		s.Skip("no signals")
	}
	require.NoError(s, p.Process.Signal(os.Interrupt))
}
