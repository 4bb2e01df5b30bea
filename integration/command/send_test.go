package command_test

import (
	"crypto/rand"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/template"
)

// BenchmarkSend sets "gojms send" of 100,000 lines against the library's SendAsync of the same texts.
// Each run connects, and fills a new queue on ActiveMQ.
func BenchmarkSend(b *testing.B) {
	const lines = 100_000
	program, url := build(b), servers.Shared(b, servers.ActiveMQ{}).URL("tcp")
	line := strings.Repeat("x", 99)
	input := strings.Repeat(line+"\n", lines)

	command := func(b *testing.B, queue string) {
		send := exec.CommandContext(b.Context(), program, "send", queue, "--url", url)
		send.Stdin = strings.NewReader(input)
		out, err := send.CombinedOutput()
		require.NoError(b, err, "%s", out)
	}
	library := func(b *testing.B, queue string) {
		conn, err := gojms.Connect(b.Context(), url)
		require.NoError(b, err)
		t, dest := template.New(conn), jms.Queue(queue)
		check := func(err error) {
			if err != nil {
				b.Error(err)
			}
		}
		for i := 0; i < lines && err == nil; i++ {
			err = t.SendAsync(b.Context(), dest, line, check)
		}
		check(err)
		check(t.Flush(b.Context()))
		check(conn.Close(b.Context()))
	}
	measure := func(send func(*testing.B, string)) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				send(b, "command."+rand.Text())
			}
			b.ReportMetric(float64(b.N*lines)/b.Elapsed().Seconds(), "msgs/s")
		}
	}
	library(b, "command."+rand.Text()) // warms the broker's JVM
	b.Run("library", measure(library))
	b.Run("command", measure(command))
}
