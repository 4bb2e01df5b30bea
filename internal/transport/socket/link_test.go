package socket_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// stager writes the name of each command, and takes each zero that it reads for the answer to a Stage.
// Any other byte is the broker's reason to leave.
type stager struct {
	conn   *socket.Conn
	link   *socket.Link
	staged func(error)
}

func (*stager) Encode(buf []byte, cmd jms.Command, _ func(error)) ([]byte, error) {
	return append(buf, cmd.Op()...), nil
}

func (*stager) KeepAlive(buf []byte) []byte { return buf }

func (*stager) Goodbye() jms.Command { return &jms.Ping{} }

func (d *stager) Read() error {
	b, err := d.conn.In.ReadByte()
	switch {
	case err != nil:
		return err
	case b != 0:
		return errLeaving
	}
	d.link.Staged(d.staged, nil)
	return nil
}

var errLeaving = errors.New("the broker is leaving")

func TestACommitThatCannotBeWrittenLeavesTheBrokerItsLastWords(t *testing.T) {
	near, far := overTCP(t)
	lost, written := make(chan error, 1), make(chan struct{})
	d := &stager{conn: near, link: socket.NewLink(near, jms.LinkInfo{}, jms.Events{Lost: func(err error) { lost <- err }})}
	d.staged = func(error) {
		<-written
		assert.NoError(t, errors.Join(far.SetLinger(0), far.Close()))
		d.link.Submit(&jms.Commit{}, nil)
	}
	d.link.Start(d, socket.Pulse{})
	_, err := far.Write([]byte{0, 1})
	close(written)
	assert.NoError(t, err)
	assert.ErrorIs(t, <-lost, errLeaving)
}

func TestWhatFollowsAStageIsWrittenOnceAndInOrder(t *testing.T) {
	for name, commands := range map[string][]jms.Command{
		"a commit":            {&jms.Commit{}},
		"a commit with acks":  {&jms.Commit{Acks: make([]jms.Ack, 1)}},
		"a rollback":          {&jms.Rollback{}},
		"a commit and a ping": {&jms.Commit{}, &jms.Ping{}},
		"a ping and a commit": {&jms.Ping{}, &jms.Commit{}},
	} {
		t.Run(name, func(t *testing.T) {
			near, far := overTCP(t)
			d := &stager{conn: near, link: socket.NewLink(near, jms.LinkInfo{}, jms.Events{Lost: func(error) {}})}
			d.staged = func(error) {
				for _, cmd := range commands {
					d.link.Submit(cmd, nil)
				}
			}
			d.link.Start(d, socket.Pulse{})
			expect := func(commands ...jms.Command) {
				for _, cmd := range commands {
					got := make([]byte, len(cmd.Op()))
					_, err := io.ReadFull(far, got)
					require.NoError(t, err)
					require.Equal(t, cmd.Op(), string(got))
				}
			}
			for range 100 {
				d.link.Submit(&jms.Stage{}, nil)
				expect(&jms.Stage{})
				_, err := far.Write([]byte{0})
				require.NoError(t, err)
				expect(commands...)
			}

			ended, end := context.WithCancel(t.Context())
			end()
			assert.ErrorIs(t, d.link.Close(ended), context.Canceled)
			rest, err := io.ReadAll(far)
			assert.NoError(t, err)
			assert.Empty(t, rest)
		})
	}
}
