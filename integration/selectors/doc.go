// Package selectors checks mqtest's selectors against ActiveMQ's, on generated expressions and messages.
package selectors
