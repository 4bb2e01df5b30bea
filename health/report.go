package health

// Status is a verdict, spelt as in Spring Boot's health endpoint.
type Status string

// The two verdicts.
const (
	Up   Status = "UP"
	Down Status = "DOWN"
)

// Report is the result of a check. It is down if any broker is.
type Report struct {
	Status  Status   `json:"status"`
	Brokers []Broker `json:"brokers"`
}

// Broker is the health of one connection. It is down if the broker does not answer, or if any of its
// listeners is down.
type Broker struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// State is the name of a jms.State.
	State   string `json:"state"`
	Address string `json:"address,omitempty"`
	// Blocked means that the broker is holding back senders. That is not down, since the cure is for
	// listeners to go on.
	Blocked   bool       `json:"blocked,omitempty"`
	Error     string     `json:"error,omitempty"`
	Listeners []Listener `json:"listeners,omitempty"`
}

// Listener is the health of one listener. It is down if it has failed, or is running without a
// subscription. One that the program has paused, stopped or not started is up.
type Listener struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// State is the name of a listener.State.
	State   string `json:"state"`
	Error   string `json:"error,omitempty"`
	Workers int    `json:"workers"`
	// Failed counts attempts, and the others count messages.
	Consumed     uint64 `json:"consumed"`
	Failed       uint64 `json:"failed"`
	DeadLettered uint64 `json:"deadLettered"`
}
