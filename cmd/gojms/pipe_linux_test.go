package main

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/commandtest"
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
