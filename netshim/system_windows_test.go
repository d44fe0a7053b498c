package netshim_test

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

const msgTrunc = windows.MSG_TRUNC

func inheritable(handle int) (bool, error) {
	var flags uint32
	get := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetHandleInformation")
	if ok, _, err := get.Call(uintptr(handle), uintptr(unsafe.Pointer(&flags))); ok == 0 {
		return false, err
	}
	return flags&windows.HANDLE_FLAG_INHERIT != 0, nil
}
