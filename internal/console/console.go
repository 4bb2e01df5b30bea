// Package console is the web page of "gojms broker", and the JSON behind it.
package console

import (
	"context"
	"crypto/tls"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/gojms/gojms/mqtest"
)

//go:embed page
var files embed.FS

// Config holds a console's settings.
type Config struct {
	// Address is the host and port to listen on.
	Address string
	// Logins maps user names to passwords. If there are any, every request must carry one.
	Logins map[string]string
	// TLS, if set, makes it HTTPS.
	TLS *tls.Config
	// Logger gets the HTTP server's errors. It may be nil.
	Logger *slog.Logger
}

// Console is a running console.
type Console struct {
	url     string
	server  *http.Server
	serving sync.WaitGroup
}

// Start serves a broker's console until [Console.Close]. The context bounds only the start.
func Start(ctx context.Context, b *mqtest.Broker, config Config) (*Console, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", config.Address)
	if err != nil {
		return nil, fmt.Errorf("console: %w", err)
	}
	scheme := "http"
	if config.TLS != nil {
		scheme, listener = "https", tls.NewListener(listener, config.TLS)
	}
	c := &Console{
		url:    scheme + "://" + listener.Addr().String(),
		server: &http.Server{Handler: guard(config, routes(b)), ReadTimeout: time.Minute, WriteTimeout: time.Minute},
	}
	c.server.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			c.serving.Add(1)
		case http.StateClosed:
			c.serving.Done()
		}
	}
	if config.Logger != nil {
		c.server.ErrorLog = slog.NewLogLogger(config.Logger.Handler(), slog.LevelWarn)
	}
	c.serving.Go(func() { _ = c.server.Serve(listener) }) // it retries failed accepts, and ends at Close
	return c, nil
}

// URL returns the address of the page.
func (c *Console) URL() string { return c.url }

// Close cuts every connection, and waits for the console's goroutines.
func (c *Console) Close() error {
	defer c.serving.Wait()
	return c.server.Close()
}

func routes(b *mqtest.Broker) http.Handler {
	page, _ := fs.Sub(files, "page") // fails only for a malformed name
	a := api{b}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.FileServerFS(page))
	mux.Handle("GET /{file}", http.FileServerFS(page))
	mux.Handle("GET /api/stats", answer(a.stats))
	mux.Handle("GET /api/messages", answer(a.browse))
	mux.Handle("POST /api/send", answer(withBody(a.send)))
	mux.Handle("POST /api/purge", answer(withBody(a.purge)))
	mux.Handle("POST /api/retry", answer(withBody(a.retry)))
	return mux
}
