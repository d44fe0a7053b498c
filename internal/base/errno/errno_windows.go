package errno

import "golang.org/x/sys/windows"

// The errors.
const (
	AddrInUse   = windows.WSAEADDRINUSE
	BrokenPipe  = windows.WSAECONNABORTED
	ConnRefused = windows.WSAECONNREFUSED
	ConnReset   = windows.WSAECONNRESET
	Invalid     = windows.WSAEINVAL
	MessageSize = windows.WSAEMSGSIZE
	NotASocket  = windows.WSAENOTSOCK
)
