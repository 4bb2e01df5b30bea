package console_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/internal/console"
	"github.com/gojms/gojms/mqtest"
)

func TestMain(m *testing.M) { servers.Main(m) }

// otherSite is a name that the browser resolves to loopback, as a hostile name server would.
const otherSite = "other.test"

// tab is a browser, with a broker and its console to look at.
type tab struct {
	t      *testing.T
	ctx    context.Context
	broker *mqtest.Broker
	url    string
}

func newTab(t *testing.T, logins map[string]string) tab {
	t.Helper()
	b := mqtest.Start(t)
	c, err := console.Start(t.Context(), b, console.Config{Address: "127.0.0.1:0", Logins: logins})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })

	path, err := exec.LookPath(cmp.Or(os.Getenv("GOJMS_TEST_CHROMIUM"), "chromium"))
	require.NoError(t, err, "install Chromium, or name it in GOJMS_TEST_CHROMIUM")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1200, 900), chromedp.StartTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("lang", "en-US"),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP "+otherSite+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stopBrowser := chromedp.NewExecAllocator(testkit.Context(t), options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return tab{t, ctx, b, c.URL()}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b tab, script string) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	require.NoError(b.t, err, script)
	return result
}

// await waits until a JavaScript condition holds.
func (b tab) await(format string, args ...any) {
	b.t.Helper()
	condition := fmt.Sprintf(format, args...)
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[bool]("!!("+condition+")", chromedp.WithPollingInterval(50*time.Millisecond))); err != nil {
		b.t.Fatalf("%s: %v\n%s", condition, err, evaluate[string](b, "document.body.innerText"))
	}
}

// sees waits until an element shows some text. Any white space counts as one space.
func (b tab) sees(selector, text string) {
	b.t.Helper()
	b.await(`document.querySelector(%q)?.innerText.replace(/\s+/g, " ").includes(%q)`, selector, text)
}

// press clicks a button with the mouse, within the element that an XPath finds.
func (b tab) press(within, label string) {
	b.t.Helper()
	b.do(chromedp.Click(fmt.Sprintf(`%s//button[.=%q and not(@disabled)]`, within, label)))
}

func row(destination string) string {
	return fmt.Sprintf(`//*[@id="queues" or @id="topics"]//tr[@data-destination=%q]`, destination)
}

const dialog = `//dialog[@open]`
