//go:build !linux

package main

import (
	"context"
	"io"
)

// pipe is never used here: only Linux tells a writer when its pipe has been emptied.
type pipe struct{}

func pipeOf(io.Writer) *pipe { return nil }

func (*pipe) taken(_ context.Context, written error) error { return written }
