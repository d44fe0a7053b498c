// Package callback is called back from a thread of C's.
package callback

// void callFromThread(void);
import "C"

var called bool

//export callBack
func callBack() { called = true }

func isCalledBack() bool {
	C.callFromThread()
	return called
}
