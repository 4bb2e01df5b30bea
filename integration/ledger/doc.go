// Package ledger runs the ledger and the outage scenarios on real brokers, which it kills.
package ledger
