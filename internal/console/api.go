package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

// maxBrowse is the most messages in one answer.
const maxBrowse = 1000

type api struct{ broker *mqtest.Broker }

// answer writes a result, or {"error": text}, as JSON.
func answer[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r)
		w.Header().Set("Content-Type", "application/json")
		out := json.NewEncoder(w)
		if err == nil {
			_ = out.Encode(result) // fails only if the client has gone
			return
		}
		status := http.StatusBadRequest
		if errors.Is(err, mqtest.ErrStopped) {
			status = http.StatusServiceUnavailable
		} else if _, large := errors.AsType[*http.MaxBytesError](err); large {
			status, err = http.StatusRequestEntityTooLarge, fmt.Errorf("the request is over the limit of %d MiB", maxRequest>>20)
		}
		w.WriteHeader(status)
		_ = out.Encode(map[string]string{"error": err.Error()})
	}
}

// outcome says how many messages a request affected.
type outcome struct {
	Count int `json:"count"`
}

// withBody reads a request's JSON for an operation that counts messages.
func withBody[T any](operate func(T) (int, error)) func(*http.Request) (outcome, error) {
	return func(r *http.Request) (outcome, error) {
		in := json.NewDecoder(r.Body)
		in.DisallowUnknownFields()
		var request T
		if err := in.Decode(&request); err != nil {
			return outcome{}, fmt.Errorf("read the request's JSON: %w", err)
		}
		n, err := operate(request)
		return outcome{n}, err
	}
}

// oneQueue refuses a name that could reach queues which the user has not seen.
func oneQueue(name string) (jms.Destination, error) {
	queue, err := jms.ParseDestination(name)
	if err == nil && (!queue.IsQueue() || queue.IsWildcard() || queue.IsComposite()) {
		err = fmt.Errorf("%s is not a single queue", queue)
	}
	return queue, err
}

func (a api) stats(*http.Request) (stats, error) {
	return newStats(a.broker.URL(), a.broker.Snapshot()), nil
}

type listing struct {
	Total    int       `json:"total"`
	Messages []message `json:"messages"`
}

func (a api) browse(r *http.Request) (listing, error) {
	queue, err := oneQueue(r.FormValue("queue"))
	if err != nil {
		return listing{}, err
	}
	limit, err := strconv.Atoi(cmp.Or(r.FormValue("limit"), "50"))
	if err != nil || limit < 0 || limit > maxBrowse {
		return listing{}, fmt.Errorf("the limit must be a number from 0 to %d", maxBrowse)
	}
	return listing{Messages: each(a.broker.Peek(queue, limit), newMessage), Total: a.broker.Depth(queue)}, nil
}

type sendRequest struct {
	Destination string            `json:"destination"`
	Text        string            `json:"text"`
	Properties  map[string]string `json:"properties"`
}

func (a api) send(request sendRequest) (int, error) {
	dest, err := jms.ParseDestination(request.Destination)
	if err != nil {
		return 0, err
	}
	m := jms.NewTextMessage(request.Text)
	for name, value := range request.Properties {
		if err := m.SetProperty(name, value); err != nil {
			return 0, err
		}
	}
	return 1, a.broker.Publish(dest, m)
}

type purgeRequest struct {
	Queue string `json:"queue"`
}

func (a api) purge(request purgeRequest) (int, error) {
	queue, err := oneQueue(request.Queue)
	if err != nil {
		return 0, err
	}
	return a.broker.Purge(queue)
}

type retryRequest struct {
	Queue string   `json:"queue"`
	IDs   []string `json:"ids"` // absent means all
}

func (a api) retry(request retryRequest) (int, error) {
	queue, err := oneQueue(request.Queue)
	if err != nil || request.IDs != nil && len(request.IDs) == 0 {
		return 0, err
	}
	return a.broker.Retry(queue, request.IDs...)
}
