//go:build !linux

package socket

import (
	"errors"
	"net"
)

func setLowWater(*net.TCPConn, int) error { return errors.ErrUnsupported }
