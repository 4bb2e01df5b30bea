package socket

import (
	"cmp"
	"net"
	"syscall"
)

// setLowWater sets how many bytes must be waiting before the socket wakes its reader.
func setLowWater(conn *net.TCPConn, bytes int) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var refusal error
	err = raw.Control(func(fd uintptr) {
		refusal = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes)
	})
	return cmp.Or(err, refusal)
}
