// Package interop tests gojms and mqtest against ActiveMQ's Java client, Spring JMS and stomp.py.
// What runs on both mqtest and ActiveMQ must give the same results on each.
package interop
