package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gojms/gojms/internal/msgjson"
	"github.com/gojms/gojms/jms"
)

// maxInput bounds a line or a file. It holds a message of the default frame size in base64.
const maxInput = 160 << 20

var errInputTooLong = fmt.Errorf("it is longer than the limit of %d MiB", maxInput>>20)

type sender struct {
	json, bytes bool
	file        string
	headers     headerFlags
}

func newSendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send DEST [BODY]",
		Short: "Send a message, or one for each line of standard input",
		Long: `Send BODY, or else a message for each line of standard input, in order.

Messages are persistent text unless flags say otherwise. Exit code 0 means that the broker has
confirmed them all.`,
		Example: `  gojms send orders '{"id":1}' --property region=eu --property amount:int=250
  gojms send topic://prices --ttl 30s --non-persistent < prices.txt
  gojms send images --bytes --file cat.png
  gojms browse orders --json | gojms send orders.copy --json`,
		Args:              arguments(1, 2),
		ValidArgsFunction: completeDestination,
	}
	var s sender
	broker, flags := newEndpoint(cmd), cmd.Flags()
	flags.BoolVar(&s.json, "json", false, "read whole messages, as browse --json writes them")
	flags.BoolVar(&s.bytes, "bytes", false, "send bytes messages, not text")
	flags.StringVarP(&s.file, "file", "f", "", "send all of `FILE` as one message; - is standard input")
	cmd.MarkFlagsMutuallyExclusive("json", "bytes")
	s.headers.define(flags)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dest, err := parseDestination(args[0])
		if err = cmp.Or(err, s.headers.check()); err != nil {
			return err
		}
		return broker.use(cmd, func(ctx context.Context, conn *jms.Connection) error {
			if len(args) == 1 && s.file == "" {
				return s.sendLines(ctx, cmd, conn, dest)
			}
			m, err := s.single(cmd, args[1:])
			if err != nil {
				return err
			}
			return conn.SendConfirmed(ctx, dest, m)
		})
	}
	return cmd
}

// single makes the message of an argument or a file.
func (s *sender) single(cmd *cobra.Command, body []string) (*jms.Message, error) {
	if len(body) > 0 {
		if s.file != "" {
			return nil, usageError("give BODY or --file, not both")
		}
		return s.message([]byte(body[0]))
	}
	source := cmd.InOrStdin()
	if s.file != "-" {
		f, err := os.Open(s.file)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		source = f
	}
	in := interruptible(cmd.Context(), source)
	defer in.Close()
	data, err := io.ReadAll(io.LimitReader(s.decoded(in), maxInput+1))
	if err == nil && len(data) > maxInput {
		err = errInputTooLong
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.file, err)
	}
	return s.message(data)
}

// decoded reads text by its byte order mark. The decoder waits for three bytes, and so would hold
// back a first line that is shorter. Such a line is ASCII.
func (s *sender) decoded(r io.Reader) io.Reader {
	in := bufio.NewReader(r)
	if first, err := in.Peek(1); err != nil || s.bytes || first[0] < utf8.RuneSelf {
		return in // the next read meets the error again
	}
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop))
}

func (s *sender) message(data []byte) (m *jms.Message, err error) {
	switch {
	case s.json:
		if m, err = msgjson.Unmarshal(data); err != nil {
			return nil, err
		}
	case s.bytes:
		m = jms.NewBytesMessage(data)
	case !utf8.Valid(data):
		return nil, errors.New("the text is not UTF-8: convert it, or send it as it is with --bytes")
	default:
		m = jms.NewTextMessage(string(data))
	}
	return m, s.headers.apply(m)
}

// sendLines keeps the send window full, and stops reading at the first failure.
func (s *sender) sendLines(ctx context.Context, cmd *cobra.Command, conn *jms.Connection, dest jms.Destination) error {
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	var (
		sent    atomic.Int64
		failure error // belongs to the callbacks until the flush
	)
	stopProgress := func() {}
	if !isTerminal(cmd.InOrStdin()) {
		stopProgress = showProgress(cmd, "sent", &sent)
	}
	err := s.eachLine(reading, cmd.InOrStdin(), func(number int, m *jms.Message) error {
		return conn.SendAsync(reading, dest, m, func(err error) {
			if err == nil {
				sent.Add(1)
			} else if failure == nil {
				failure = fmt.Errorf("line %d: %w", number, err)
				stopReading()
			}
		})
	})
	flushErr := conn.Flush(context.WithoutCancel(ctx)) // each send has a timeout of its own
	stopProgress()
	if err = cmp.Or(failure, err, flushErr); err != nil || isTerminal(cmd.ErrOrStderr()) {
		cmd.PrintErrf("sent %s\n", messages(sent.Load()))
	}
	return err
}

// eachLine uses no [bufio.Scanner], which passes off as a line what an error has cut short.
func (s *sender) eachLine(ctx context.Context, r io.Reader, send func(number int, m *jms.Message) error) error {
	in := interruptible(ctx, r)
	defer in.Close()
	limit := &io.LimitedReader{R: s.decoded(in)}
	lines := bufio.NewReaderSize(limit, 64<<10)
	for number, last := 1, false; !last; number++ {
		limit.N = maxInput + 1
		line, err := lines.ReadBytes('\n')
		switch last = errors.Is(err, io.EOF); {
		case len(line) > maxInput:
			err = errInputTooLong
		case err == nil, last && len(line) > 0:
			err = s.sendLine(line, func(m *jms.Message) error { return send(number, m) })
		case last:
			return nil
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	return nil
}

func (s *sender) sendLine(line []byte, send func(*jms.Message) error) error {
	if line = bytes.TrimSuffix(line, []byte("\n")); !s.bytes {
		line = bytes.TrimSuffix(line, []byte("\r"))
	}
	if s.json && len(bytes.TrimSpace(line)) == 0 {
		return nil
	}
	m, err := s.message(line)
	if err != nil {
		return err
	}
	return send(m)
}
