// Package payments kills a service that uses packages dedupe and outbox, and checks its books.
package payments
