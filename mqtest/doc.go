// Package mqtest is a message broker for tests, which behaves as ActiveMQ Classic does. It speaks
// OpenWire and STOMP on one port, so it serves gojms, ActiveMQ's Java client and any other.
//
//	b := mqtest.Start(t)
//	conn, err := gojms.Connect(ctx, b.URL())
//
// A test can look inside it ([Broker.Take], [Broker.Watch], [Broker.Stats], [Broker.DeadLetters]),
// seed it ([Broker.Publish]) and break it ([Broker.Restart], [Broker.CutLinks], [Broker.StallLinks],
// [Broker.RefuseNextSend], [Broker.DropNextCommit], [StartPair]). With [WithPipes] it runs under
// testing/synctest. A program embeds it with [New].
//
// It is for tests, development and embedding in one process. Use a real broker in production.
package mqtest
