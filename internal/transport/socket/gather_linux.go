//go:build !386

package socket

import (
	"net"
	"syscall"
	"unsafe"
)

// setLowWater sets how many bytes must be waiting before the socket wakes its reader.
func setLowWater(conn *net.TCPConn, bytes int) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var refusal syscall.Errno
	err = raw.Control(func(fd uintptr) { // a raw call, for the reason given at quiet
		mark := int32(bytes)
		_, _, refusal = syscall.RawSyscall6(syscall.SYS_SETSOCKOPT, fd, syscall.SOL_SOCKET, syscall.SO_RCVLOWAT,
			uintptr(unsafe.Pointer(&mark)), unsafe.Sizeof(mark), 0) //nolint:gosec // the kernel only reads it
	})
	if refusal != 0 {
		return refusal
	}
	return err
}
