package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/gojms/gojms/internal/msgjson"
)

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && (isatty.IsTerminal(f.Fd()) || isatty.IsCygwinTerminal(f.Fd()))
}

// visible writes as Go escapes whatever in text a terminal could act on, apart from newlines and tabs.
func visible(text string) string { return escape(text, "\n\t") }

// cell is [visible] for text that must keep to its column.
func cell(text string) string { return escape(text, "") }

func escape(text, keep string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		piece := text[:size]
		if r == utf8.RuneError && size == 1 || msgjson.IsControl(r) && !strings.ContainsRune(keep, r) {
			piece = strings.Trim(strconv.Quote(piece), `"`)
		}
		out.WriteString(piece)
		text = text[size:]
	}
	return out.String()
}

func messages(n int64) string {
	if n == 1 {
		return "1 message"
	}
	return humanize.Comma(n) + " messages"
}

// showProgress keeps a line on standard error up to date, if that is a terminal. Stop erases it.
func showProgress(cmd *cobra.Command, verb string, count *atomic.Int64) (stop func()) {
	w := cmd.ErrOrStderr()
	if !isTerminal(w) {
		return func() {}
	}
	const interval, eraseLine = 500 * time.Millisecond, "\x1b[K"
	var wg sync.WaitGroup
	stopped := make(chan struct{})
	wg.Go(func() {
		ticks := time.Tick(interval)
		for last := int64(0); ; {
			select {
			case <-stopped:
				fmt.Fprint(w, eraseLine)
				return
			case <-ticks:
			}
			n := count.Load()
			// The cursor goes back to the start, so that a log line replaces this one.
			fmt.Fprintf(w, "%s %s, %s a second%s\r", verb, messages(n), humanize.Comma((n-last)*int64(time.Second/interval)), eraseLine)
			last = n
		}
	})
	return func() {
		close(stopped)
		wg.Wait()
	}
}

// confirm asks a question, unless the flag --yes is set, and fails unless the answer is yes.
func confirm(cmd *cobra.Command, question string) error {
	if yes, err := cmd.Flags().GetBool("yes"); yes || err != nil {
		return err
	}
	cmd.PrintErrf("%s [y/N] ", cell(question))
	in := interruptible(cmd.Context(), cmd.InOrStdin())
	defer in.Close()
	answer, err := bufio.NewReader(io.LimitReader(in, 80)).ReadString('\n')
	if err != nil || !isTerminal(cmd.InOrStdin()) {
		cmd.PrintErrln()
	}
	switch answer = strings.ToLower(strings.TrimSpace(answer)); {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case answer == "y" || answer == "yes":
		return nil
	case err != nil:
		return usageError("there was no answer, so nothing was done: add --yes to go ahead without asking")
	default:
		return errors.New("nothing was done")
	}
}

// interruptible returns a reader of r whose reads end with ctx. A read of a file cannot be
// cancelled, so one may be left waiting until the process exits.
func interruptible(ctx context.Context, r io.Reader) io.ReadCloser {
	out, in := io.Pipe()
	stop := context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	return out
}
