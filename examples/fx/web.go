package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"go.uber.org/fx"

	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/health"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/template"
)

const maxOrderBytes = 64 << 10

func web(address string) fx.Option {
	return fx.Module("web",
		fx.Provide(func(t *template.Template, cfg config.Config, w *warehouse, h *health.Handler) *http.Server {
			mux := http.NewServeMux()
			mux.Handle("POST /orders", takeOrder(t, cfg.DefaultDestination()))
			mux.Handle("GET /shipments/{id}", showShipment(w))
			mux.Handle("GET /health", h)
			return &http.Server{Addr: address, Handler: mux, ReadTimeout: 10 * time.Second}
		}),
		fx.Invoke(serve),
	)
}

// takeOrder answers 202 only once the broker has the order on disk.
func takeOrder(t *template.Template, queue jms.Destination) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var o order
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxOrderBytes)).Decode(&o); err != nil {
			http.Error(w, "bad order: "+err.Error(), http.StatusBadRequest)
			return
		}
		if o.ID == "" || o.Item == "" {
			http.Error(w, "bad order: it needs an id and an item", http.StatusBadRequest)
			return
		}
		if err := t.Send(r.Context(), queue, o); err != nil {
			slog.ErrorContext(r.Context(), "could not queue an order", "order", o.ID, "error", err)
			http.Error(w, "the order may not have been taken: send it again", http.StatusServiceUnavailable)
			return
		}
		w.WriteHeader(http.StatusAccepted)
	}
}

func showShipment(warehouse *warehouse) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		o, ok := warehouse.find(r.PathValue("id"))
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(o) // fails only if the client has gone
	}
}

func serve(lc fx.Lifecycle, shutdowner fx.Shutdowner, server *http.Server) {
	lc.Append(fx.Hook{
		OnStart: func(context.Context) error {
			socket, err := net.Listen("tcp", server.Addr)
			if err != nil {
				return err
			}
			server.Addr = socket.Addr().String()
			slog.Info("serving", "url", "http://"+server.Addr)
			go func() {
				if err := server.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
					slog.Error("stopped serving", "error", errors.Join(err, shutdowner.Shutdown(fx.ExitCode(1))))
				}
			}()
			return nil
		},
		OnStop: server.Shutdown,
	})
}
