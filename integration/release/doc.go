// Package release uses gojms as a stranger would: from a module of its own, through the go command.
package release
