package main

import (
	"bufio"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms/internal/msgjson"
	"github.com/gojms/gojms/jms"
)

// printer writes a line for each message to standard output.
type printer struct {
	out      *bufio.Writer
	warnings io.Writer
	json     bool
	terminal bool
	file     *os.File // nil unless the output is a regular file
}

func newPrinter(cmd *cobra.Command, json bool) *printer {
	w := cmd.OutOrStdout()
	p := &printer{out: bufio.NewWriterSize(w, 64<<10), warnings: cmd.ErrOrStderr(), json: json, terminal: isTerminal(w)}
	if f, ok := w.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			p.file = f
		}
	}
	return p
}

func (p *printer) print(m *jms.Message) error {
	line, err := p.format(m)
	if err != nil {
		return fmt.Errorf("%s: %w", m, err)
	}
	if p.terminal {
		line = visible(line)
	}
	_, _ = p.out.WriteString(line) // the next call returns its error too
	return p.out.WriteByte('\n')
}

// format writes a body that cannot be decoded as bytes, so that it does not block its queue.
func (p *printer) format(m *jms.Message) (string, error) {
	body, err := m.Body()
	if err != nil {
		fmt.Fprintf(p.warnings, "gojms: %s is shown as bytes: %s\n", cell(m.String()), cell(err.Error()))
		if _, err := m.Properties(); err != nil {
			return "", err
		}
		e, _ := m.Envelope()
		m = jms.NewMessage(e)
	}
	var line []byte
	switch {
	case p.json:
		line, err = msgjson.Marshal(m)
	case body.Kind == jms.MapBody, body.Kind == jms.StreamBody, body.Kind == jms.ObjectBody:
		line, err = msgjson.MarshalBody(body)
	default:
		return body.Text + string(body.Bytes), nil
	}
	return string(line), err
}

// commit returns once all that was printed has left the process, and is on disk if it goes to a file.
func (p *printer) commit() error {
	if err := p.out.Flush(); err != nil || p.file == nil {
		return err
	}
	return p.file.Sync()
}
