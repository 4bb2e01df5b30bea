package main

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/commandtest"
	"github.com/gojms/gojms/jms"
)

func TestReceiveLeavesWhatThePipesReaderDidNotTake(t *testing.T) {
	for name, stop := range map[string]func(*commandtest.Shell, *commandtest.Process, io.Closer){
		"the reader leaves": func(s *commandtest.Shell, p *commandtest.Process, reader io.Closer) {
			require.NoError(s, reader.Close())
			assert.Empty(s, p.Exits(exitBrokenPipe))
		},
		"interrupted": func(s *commandtest.Shell, p *commandtest.Process, _ io.Closer) {
			s.Interrupt(p)
			p.Exits(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := newShell(t)
			all := strings.Repeat("long", 10_000) + commandtest.Numbers(2000)
			s.Output(all, "send", "q")
			p := s.Command("", "receive", "q")
			p.Stdout = nil
			reader, err := p.StdoutPipe()
			require.NoError(t, err)
			p.Begin()
			read := readUntil(t, reader, "\n700\n")
			stop(s, p, reader)
			assert.Equal(t, all, read+s.Lines("q"))
		})
	}
}

func TestReceiveAcknowledgesAsASlowReaderGoesAlong(t *testing.T) {
	s, b := newShell(t)
	const line, backlog = "job\n", 2 * batchMessages
	s.Output(strings.Repeat(line, backlog), "send", "q")
	p := s.Command("", "receive", "q", "--url", b.URL()+"?jms.prefetchPolicy.all=1000")
	p.Stdout = nil
	reader, err := p.StdoutPipe()
	require.NoError(t, err)
	p.Begin()
	taken := 0
	for pace := time.Tick(20 * time.Millisecond); b.Depth(jms.Queue("q")) == backlog; <-pace {
		_, err := io.ReadFull(reader, make([]byte, len(line)))
		require.NoError(t, err)
		taken++
		require.Less(t, taken, batchMessages/2, "none has been acknowledged")
	}
	require.NoError(t, reader.Close())
	p.Exits(exitBrokenPipe)
	assert.Equal(t, backlog-taken, b.Depth(jms.Queue("q")))
}
