package stompfront_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/gojms/gojms/internal/stomp/stomptest"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestFramesAreClassics(t *testing.T) {
	b := mqtest.Start(t, mqtest.WithPolicy(jms.Queue("individual.>"), mqtest.Policy{DeadLetterPrefix: "DLQ."}))
	stomptest.Run(t, b.Addr())
}
