package transport

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var wsaPoll = windows.NewLazySystemDLL("ws2_32.dll").NewProc("WSAPoll")

// HasInput asks the system, without waiting, whether a client or a message is queued at a socket.
func HasInput(fd uintptr) bool {
	const readable = 0x100 // POLLRDNORM
	query := struct {
		fd            uintptr
		wanted, found int16
	}{fd: fd, wanted: readable}
	_, _, _ = wsaPoll.Call(uintptr(unsafe.Pointer(&query)), 1, 0) //nolint:gosec // a failure leaves found empty
	return query.found&readable != 0
}
