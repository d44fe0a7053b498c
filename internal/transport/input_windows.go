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

// messageBuffer returns the size of the receive buffer, if fd is a socket that carries messages.
func messageBuffer(fd uintptr) (size int, ok bool) {
	const socketType = 0x1008 // SO_TYPE
	kind, err := windows.GetsockoptInt(windows.Handle(fd), windows.SOL_SOCKET, socketType)
	if err != nil || kind == windows.SOCK_STREAM {
		return 0, false
	}
	size, err = windows.GetsockoptInt(windows.Handle(fd), windows.SOL_SOCKET, windows.SO_RCVBUF)
	return size, err == nil
}

// queuedBytes returns what a stream holds to be read; zero for a listener.
func queuedBytes(fd uintptr) int {
	const inputQueueSize = 0x4004667f // FIONREAD
	var n, returned uint32
	out := (*byte)(unsafe.Pointer(&n)) //nolint:gosec // the call fills in a DWORD
	if windows.WSAIoctl(windows.Handle(fd), inputQueueSize, nil, 0, out, uint32(unsafe.Sizeof(n)), &returned, nil, 0) != nil {
		return 0
	}
	return int(n)
}

// KeepNonblocking has nothing to do on Windows, where package net's calls are overlapped.
func KeepNonblocking(uintptr) {}
