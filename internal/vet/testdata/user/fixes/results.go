// Package fixes is compared with its golden files, which must compile.
package fixes

import (
	"net"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
)

type pair[T any] struct{ a, b T }

func zeros[T any]() (n, m int, s string, ok bool, p *int, v pair[T], t T, err error) {
	time.Sleep(time.Second /* kept */) // want `time.Sleep`
	return
}

func noResults() {
	for {
		_ = greenlet.Yield() // want `ignores`
	}
}

func parks() error { return greenlet.Yield() }

func noError() int {
	time.Sleep(1) // want `time.Sleep`
	return 0
}

func hidden() (pair[int], error) {
	for pair := range 2 {
		time.Sleep(time.Duration(pair)) // want `time.Sleep`
	}
	return pair[int]{}, nil
}

func run() error {
	return hub.Run(func() error {
		zeros[int]()
		noError()
		hidden()
		channels(nil, nil)
		single()
		renamed()
		hub.Microtask(func() { time.Sleep(1) }) // want `a callback cannot wait`
		hubtest.Run(nil, noResults)
		new(counter).add()
		for ; ; time.Sleep(1) { // want `time.Sleep`
			net.Dial("tcp", "") // want `net.Dial`
			time.Sleep(1)       // want `time.Sleep`
		}
	})
}
