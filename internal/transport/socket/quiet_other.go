//go:build !linux || race

package socket

import (
	"io"
	"net"
)

func quieten(conn *net.TCPConn) io.ReadWriter { return conn }
