package log

import (
	"runtime"
	"unsafe"
)

// A simulation that changes the standard logger gets a copy, for all its hosts. So the real
// world's lines never reach a writer of the run's, and the change ends with the run.

// greenStandard is std, whose own initialisation calls the methods below.
var greenStandard *Logger

func init() { greenStandard = std }

// greenCurrent returns the logger that l stands for.
func (l *Logger) greenCurrent() *Logger {
	if runtime.GreenSharesProcess() && l == greenStandard {
		if own, ok := runtime.GreenShared(unsafe.Pointer(l)).(*Logger); ok {
			return own
		}
	}
	return l
}

// greenToChange is greenCurrent for a caller that will change the logger.
func (l *Logger) greenToChange() *Logger {
	l = l.greenCurrent()
	if !runtime.GreenSharesProcess() || l != greenStandard {
		return l
	}
	out := l.Writer()
	if own := l.greenCurrent(); own != greenStandard {
		return own // another goroutine made it while that call waited
	}
	runtime.GreenHide()
	own := New(out, l.Prefix(), l.Flags())
	runtime.GreenReveal()
	runtime.GreenSetShared(unsafe.Pointer(l), own)
	return own
}
