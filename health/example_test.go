package health_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/gojms/gojms/health"
	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
)

func Example() {
	ctx, conn, done := bubble.Example()
	defer done()
	c := listener.New(conn)
	listener.Handle(c, jms.Queue("orders"), func(context.Context, string) error { return nil })
	if err := c.Start(ctx); err != nil {
		log.Panic(err)
	}
	defer func() { _ = c.Stop(ctx) }()

	mux := http.NewServeMux()
	mux.Handle("GET /health", health.New(conn, c))

	w := httptest.NewRecorder()
	mux.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/health", nil))
	var report health.Report
	if err := json.NewDecoder(w.Body).Decode(&report); err != nil {
		log.Panic(err)
	}
	fmt.Println(w.Code, report.Status)
	for _, l := range report.Brokers[0].Listeners {
		fmt.Println(l.Name, l.State)
	}
	// Output:
	// 200 UP
	// queue://orders running
}
