package native

import (
	"bytes"
	"fmt"
	"runtime"
	"sync"

	"github.com/petermattis/goid"
)

// CheckID fails on a runtime whose layout package goid misreads.
var CheckID = sync.OnceValue(func() error {
	var buf [64]byte
	header := buf[:runtime.Stack(buf[:], false)]
	if !bytes.HasPrefix(header, fmt.Appendf(nil, "goroutine %d ", goid.Get())) {
		return fmt.Errorf("hub: cannot identify goroutines on %s; run: go get -u github.com/petermattis/goid", runtime.Version())
	}
	return nil
})
