//go:build !linux || 386

package socket

import (
	"errors"
	"net"
)

func setLowWater(*net.TCPConn, int) error { return errors.ErrUnsupported }
