package stomp_test

import (
	"testing"

	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/internal/stomp/stomptest"
)

func TestMain(m *testing.M) { servers.Main(m) }

// The scripts that mqtest's STOMP side passes describe the real broker.
func TestFramesAreClassics(t *testing.T) {
	stomptest.Frames(t, servers.Shared(t, servers.ActiveMQ{}).Addr("stomp"))
}
