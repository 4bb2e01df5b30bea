package console_test

import (
	"context"
	"flag"
	"math"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

var screenshot = flag.String("screenshot", "", "run a minute of traffic, and save a picture of the console to this file")

func TestScreenshot(t *testing.T) {
	if *screenshot == "" {
		t.Skip("go test -run Screenshot -screenshot ../../docs/console.png")
	}
	b := newTab(t, nil)
	b.kill(orders, "1", "2", "3")
	b.publish(jms.Queue("invoices"), slices.Repeat([]string{"invoice"}, 42)...)
	b.schedule(jms.Queue("reports"), jms.Schedule{Cron: "0 6 * * *"})
	require.NoError(t, b.subscribe("audit", jms.Topic("prices"), jms.ConsumerConfig{Durable: "all-prices"}).Close(b.ctx))
	consumer := b.subscribe("warehouse", orders, jms.ConsumerConfig{Selector: "JMSPriority > 2", Prefetch: new(20)})
	b.do(chromedp.EmulateViewport(1100, 800), chromedp.Navigate(b.url))

	var worker sync.WaitGroup
	defer worker.Wait()
	ctx, stop := context.WithCancel(b.ctx)
	defer stop()
	worker.Go(func() {
		for pace := time.Tick(5 * time.Millisecond); ctx.Err() == nil; <-pace {
			_, _ = consumer.Receive(ctx)
		}
	})
	pace := time.Tick(100 * time.Millisecond)
	for i := range 620 {
		<-pace
		b.publish(orders, slices.Repeat([]string{"order"}, int(15+12*math.Sin(float64(i)/45)))...)
		b.publish(jms.Topic("prices"), "price")
	}
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(*screenshot, picture, 0o600))
}
