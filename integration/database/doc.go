// Package database tests packages dedupe and outbox on PostgreSQL, MariaDB and Redis.
package database
