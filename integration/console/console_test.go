package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/jms"
)

var orders = jms.Queue("orders")

func (b tab) publish(dest jms.Destination, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		require.NoError(b.t, b.broker.Publish(dest, jms.NewTextMessage(text)))
	}
}

// kill makes dead letters.
func (b tab) kill(source jms.Destination, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		require.NoError(b.t, b.broker.Publish(source, jms.NewMessage(jms.Envelope{
			Persistent: true, Expiration: time.Unix(1, 0), Body: jms.Body{Kind: jms.TextBody, Text: text},
		})))
	}
	require.NoError(b.t, b.broker.WaitDepth(b.ctx, jms.DefaultDeadLetterQueue(), len(texts)))
}

func (b tab) subscribe(clientID string, dest jms.Destination, config jms.ConsumerConfig) *jms.Consumer {
	b.t.Helper()
	session, err := testkit.Connect(b.t, b.broker.URL(), gojms.WithClientID(clientID)).NewSession(jms.AutoAck)
	require.NoError(b.t, err)
	consumer, err := session.NewConsumer(b.ctx, dest, config)
	require.NoError(b.t, err)
	return consumer
}

func (b tab) schedule(dest jms.Destination, s jms.Schedule) {
	b.t.Helper()
	m := jms.NewEmptyMessage()
	require.NoError(b.t, m.SetSchedule(s))
	require.NoError(b.t, b.broker.Publish(dest, m))
}

func TestThePageFollowsTheBroker(t *testing.T) {
	b := newTab(t, map[string]string{"ann": "secret"})
	b.do(chromedp.Navigate(strings.Replace(b.url, "://", "://ann:secret@", 1)))
	b.sees("header", b.broker.URL()+" live")
	b.sees("#queues", "None yet.")

	b.publish(orders, "1", "2", "3")
	b.subscribe("billing", orders, jms.ConsumerConfig{Prefetch: new(1)})
	require.NoError(t, b.subscribe("audit", jms.Topic("news"), jms.ConsumerConfig{Durable: "all"}).Close(b.ctx))
	b.publish(jms.Topic("news"), "missed")
	b.schedule(jms.Queue("reports"), jms.Schedule{Period: time.Hour, Repeat: 2})
	b.sees("#queues", "orders 2 1 1 0 0 3 0")
	b.sees("#topics", "news 1 0 0 0 0 1 0")
	state := b.broker.Snapshot()
	b.sees("#subscribers", "queue://orders "+state.Subscribers[1].ClientID+" 1 0 1 0")
	b.sees("#subscribers", "auditdurable: alloffline")
	b.sees("#jobs", "every 3,600 s, 2 more")
	b.sees(".tiles", fmt.Sprint("Waiting 3 In flight 1 Dead letters 0 Connections ", state.Connections))
	b.await(`[...document.querySelector("#line-in").points].some((p) => p.y < 100)`)

	b.do(chromedp.SendKeys(chromedp.CSS("#filter"), "NEW"))
	b.sees("#queues", "Showing 0 of 1.")
	b.sees("#topics", "news")
}

func TestSendBrowseRetryAndPurge(t *testing.T) {
	b := newTab(t, nil)
	b.kill(orders, "first", "second", "third")
	b.do(chromedp.Navigate(b.url))

	b.press(row("queue://orders"), "Send")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=text]"), "two coffees"), chromedp.SendKeys(chromedp.CSS("[name=properties]"), "JMSType = x"))
	b.press(dialog, "Send")
	b.sees("#sender .error", `property "JMSType": it is a header`)
	b.do(chromedp.SetValue(chromedp.CSS("[name=properties]"), "region = eu\n"))
	b.press(dialog, "Send")
	b.sees("#notice", "Sent to queue://orders.")

	b.press(row("queue://orders"), "Browse")
	b.do(chromedp.Click(chromedp.CSS("#browser[open] summary")))
	b.sees("#browser details", "region eu two coffees")
	b.press(dialog, "Close")

	b.press(row("queue://ActiveMQ.DLQ"), "Browse")
	b.sees("#browser", "Showing 3 of 3 messages.")
	b.do(chromedp.Click(chromedp.CSS("#browser[open] summary")))
	b.sees("#browser details", "Came from queue://orders")
	b.sees("#browser details", "Message Expired")
	b.press(`//details[@open]`, "Retry this message")
	b.sees("#browser", "Showing 2 of 2 messages.")
	b.press(dialog, "Close")
	b.press(row("queue://ActiveMQ.DLQ"), "Retry all")
	b.sees("#notice", "Sent 2 messages back.")

	b.press(row("queue://orders"), "Purge")
	b.press(dialog, "Cancel")
	assert.Equal(t, 4, b.broker.Depth(orders))
	b.press(row("queue://orders"), "Purge")
	b.press(dialog, "Purge")
	b.sees("#notice", "Deleted 4 messages.")
	assert.Zero(t, b.broker.Depth(jms.Queue(">")))
}

func TestTextStaysText(t *testing.T) {
	const markup = `<i><img src=x onerror=document.title=1></i>`
	b := newTab(t, nil)
	m := jms.NewTextMessage(markup)
	m.SetCorrelationID(markup)
	require.NoError(t, m.SetProperty(markup, markup))
	require.NoError(t, b.broker.Publish(jms.Queue(markup), m))
	b.subscribe(markup, jms.Topic(markup), jms.ConsumerConfig{Durable: markup, Selector: "s = '" + markup + "'"})
	b.schedule(jms.Queue(markup), jms.Schedule{Delay: time.Hour})

	b.do(chromedp.Navigate(b.url))
	for _, section := range []string{"#queues", "#topics", "#subscribers", "#jobs"} {
		b.sees(section, markup)
	}
	b.press(row("queue://"+markup), "Browse")
	b.do(chromedp.Click(chromedp.CSS("#browser[open] summary")))
	b.sees("#browser details", strings.Repeat(markup+" ", 3)+markup)
	assert.Equal(t, "gojms broker", evaluate[string](b, "document.title"))
	assert.Zero(t, evaluate[int](b, `document.querySelectorAll("i, img[src=x]").length`))
}

func TestAnotherSiteCanNeitherDriveNorReadIt(t *testing.T) {
	b := newTab(t, nil)
	b.publish(orders, "private")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<!doctype html><body>")
	}))
	defer site.Close()
	elsewhere := func(url string) string { return strings.Replace(url, "127.0.0.1", otherSite, 1) }

	for _, origin := range []string{site.URL, elsewhere(site.URL)} {
		b.do(chromedp.Navigate(origin))
		assert.Equal(t, []string{"rejected", "rejected", "rejected"}, evaluate[[]string](b, fmt.Sprintf(`Promise.allSettled([
			fetch("%[1]s/api/messages?queue=orders"),
			fetch("%[1]s/api/stats", {mode: "no-cors"}),
			fetch("%[1]s/api/purge", {method: "POST", mode: "no-cors", body: '{"queue": "orders"}'}),
		]).then((all) => all.map((result) => result.status))`, b.url)))
	}
	assert.Equal(t, 1, b.broker.Depth(orders))

	// After DNS rebinding, the other site's own name leads to the console.
	response, err := chromedp.RunResponse(b.ctx, chromedp.Navigate(elsewhere(b.url)+"/api/messages?queue=orders"))
	require.NoError(t, err)
	assert.EqualValues(t, http.StatusMisdirectedRequest, response.Status)
}
