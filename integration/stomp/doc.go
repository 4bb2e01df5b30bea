// Package stomp tests what is particular to STOMP, on real brokers.
package stomp
