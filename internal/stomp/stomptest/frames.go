// Package stomptest holds the STOMP tests that run both on mqtest and on ActiveMQ Classic, which keeps
// the one true to the other: [Frames] plays scripts of raw frames, and [Traps] drives this client.
//
// A script starts with "# name". Its lines are:
//
//	a> SEND name:value ... | body    client a writes a frame
//	a< MESSAGE name:value ... | body the next frame that a reads has these headers, and this body if given
//	a< closed                        the broker closes a's socket
//
// A client that does not start with CONNECT logs in under 1.2. In what is expected, "!name" is a
// header that is absent, "name:=x" keeps the value as $x, and a "*" at the end matches any rest.
// $u is unique to the run, $long is 11,000 bytes, and %XX is a byte.
//
// Classic writes some ERROR frames without the lock that its deliveries hold, and can then write the
// last MESSAGE twice. So a script that draws an ERROR after a MESSAGE first waits for a receipt.
package stomptest

import (
	"crypto/rand"
	"embed"
	"io/fs"
	"net"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/stomp"
)

//go:embed scripts
var scripts embed.FS

// Frames plays every script against the broker at addr.
func Frames(t *testing.T, addr string) {
	files, err := fs.Glob(scripts, "scripts/*")
	require.NoError(t, err)
	for _, file := range files {
		text, err := scripts.ReadFile(file)
		require.NoError(t, err)
		for _, script := range strings.Split("\n"+string(text), "\n# ")[1:] {
			name, lines, _ := strings.Cut(script, "\n")
			t.Run(name, func(t *testing.T) { play(t, addr, lines) })
		}
	}
}

func play(t *testing.T, addr, lines string) {
	p := player{t: t, addr: addr, clients: map[byte]*client{}}
	p.values = map[string]string{"u": rand.Text(), "long": strings.Repeat("x", 11000)}
	for line := range strings.Lines(lines) {
		if line = strings.TrimSpace(line); line != "" {
			p.play(line)
		}
	}
}

type player struct {
	t       *testing.T
	addr    string
	clients map[byte]*client
	values  map[string]string
}

type client struct {
	net.Conn
	reader  *stomp.Reader
	refused bool // the last frame was an ERROR
}

func (p *player) play(line string) {
	head, body, hasBody := strings.Cut(line[2:], " |")
	words := strings.Fields(head)
	body = p.expand(strings.TrimPrefix(body, " "))
	c := p.clients[line[0]]
	if c == nil {
		c = p.dial()
		if p.clients[line[0]] = c; words[0] != "CONNECT" {
			p.play(line[:1] + "> CONNECT accept-version:1.2")
			p.play(line[:1] + "< CONNECTED version:1.2")
		}
	}
	if line[1] == '>' {
		_, err := c.Write([]byte(p.expand(strings.Join(words, "\n")) + "\n\n" + body + "\x00"))
		require.NoError(p.t, err, line)
		return
	}
	f, err := c.reader.Read()
	if words[0] == "closed" {
		for c.refused && err == nil && f.Command == "ERROR" { // Classic may read on into the rest of a bad frame
			f, err = c.reader.Read()
		}
		require.Error(p.t, err, "%s, but got %+v", line, f)
		require.NotErrorIs(p.t, err, os.ErrDeadlineExceeded, line)
		return
	}
	require.NoError(p.t, err, line)
	if c.refused = f.Command == "ERROR"; f.Command == "CONNECTED" {
		c.reader.Version, _ = stomp.Negotiate(f.Get("version"))
	}
	ok := f.Command == words[0] && (!hasBody || matches(body, string(f.Body)))
	for _, word := range words[1:] {
		ok = ok && p.check(f, word)
	}
	require.True(p.t, ok, "%s\nbut got %s %q %.300q", line, f.Command, f.Headers, f.Body)
}

func (p *player) check(f *stomp.Frame, expectation string) bool {
	name, want, _ := strings.Cut(expectation, ":")
	name, absent := strings.CutPrefix(name, "!")
	got, present := f.Lookup(name)
	if variable, ok := strings.CutPrefix(want, "="); ok {
		p.values[variable] = got
		return present
	}
	return present != absent && matches(p.expand(want), got)
}

func matches(pattern, s string) bool {
	prefix, open := strings.CutSuffix(pattern, "*")
	return s == pattern || open && strings.HasPrefix(s, prefix)
}

func (p *player) expand(s string) string {
	s, err := url.PathUnescape(s)
	require.NoError(p.t, err)
	return os.Expand(s, func(name string) string { return p.values[name] })
}

func (p *player) dial() *client {
	conn, err := new(net.Dialer).DialContext(p.t.Context(), "tcp", p.addr)
	require.NoError(p.t, err)
	p.t.Cleanup(func() { conn.Close() })
	require.NoError(p.t, conn.SetDeadline(time.Now().Add(20*time.Second)))
	return &client{Conn: conn, reader: stomp.NewReader(conn, stomp.Limits{HeaderLine: 1 << 20, Headers: 1 << 12, Frame: 1 << 24})}
}
