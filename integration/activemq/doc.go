// Package activemq tests what only a real ActiveMQ can show: what survives its death, how wrong
// addresses and logins are reported, and what happens when it is full.
package activemq
