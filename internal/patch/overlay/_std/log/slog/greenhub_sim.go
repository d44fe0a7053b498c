package slog

import (
	"runtime"
	"unsafe"
)

// greenDefault returns the default logger that the caller's simulation has set for itself, or nil.
func greenDefault() *Logger {
	if !runtime.GreenSharesProcess() {
		return nil
	}
	own, _ := runtime.GreenShared(unsafe.Pointer(&defaultLogger)).(*Logger)
	return own
}

func greenSetDefault(l *Logger) {
	if runtime.GreenSharesProcess() {
		runtime.GreenSetShared(unsafe.Pointer(&defaultLogger), l)
	} else {
		defaultLogger.Store(l)
	}
}
