package net

import (
	"internal/poll"
	"runtime"
)

// These are the methods of poll.FD for a c that is a TCPConn. They are false for any other,
// since a wrapper may hold input of its own.

func GreenPostponeRead(c Conn, read runtime.GreenJob) bool {
	fd := greenPlainTCP(c)
	return fd != nil && fd.GreenPostponeRead(read)
}

func GreenWithdrawRead(c Conn) bool {
	fd := greenPlainTCP(c)
	return fd != nil && fd.GreenWithdrawRead()
}

func GreenReadPostponed(c Conn) bool {
	fd := greenPlainTCP(c)
	return fd != nil && fd.GreenReadPostponed()
}

func greenPlainTCP(c Conn) *poll.FD {
	if tcp, ok := c.(*TCPConn); ok && tcp.ok() {
		return &tcp.fd.pfd
	}
	return nil
}
