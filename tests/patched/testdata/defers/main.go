// Command defers checks that the patch tells a deferred call from any other, in each way that the
// compiler can lay one out. It prints what it gets wrong, and then how much it has checked.
package main

import (
	"fmt"
	"iter"
	"net"
	"runtime"
	"sync"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
)

// These are variables so that the compiler knows nothing of them.
var (
	yes, no = true, false
	nothing = func() {}
)

// Each of these calls io from a deferred call.
var deferredCalls = map[string]func(io func()){
	"the only one":     func(io func()) { defer io() },
	"the first":        func(io func()) { defer io(); defer nothing() },
	"the last":         func(io func()) { defer nothing(); defer io() },
	"after one unused": func(io func()) { unusedThen(io) },
	"the eighth":       func(io func()) { eighth(io) },
	"far below it":     func(io func()) { defer below(200, io) },
	"beside pointers":  func(io func()) { defer besidePointers(io) },
	"in a loop": func(io func()) {
		for more := yes; more; more = no {
			defer io()
		}
	},
	"in a range over a function": func(io func()) {
		for range once {
			defer io()
		}
	},
	"in a panic":       func(io func()) { defer recovers(); defer io(); panic("test") },
	"after a recovery": func(io func()) { defer io(); defer recovers(); panic("test") },
	"in Goexit":        func(io func()) { defer io(); runtime.Goexit() },
	"in a body that is stopped": func(io func()) {
		next, stop := iter.Pull(func(yield func(int) bool) { defer io(); yield(0) })
		next()
		stop()
	},
	"of a body that another has yielded for": func(io func()) {
		pullTwice(func(yield func(int) bool) { defer pull(func() { yield(0); io() }) })
	},
	"of a body's consumer":            func(io func()) { defer pull(io) },
	"of the consumer of its consumer": func(io func()) { defer pull(func() { pull(io) }) },
}

// Each of these calls io from no deferred call.
var otherCalls = map[string]func(io func()){
	"with none":                 func(io func()) { io() },
	"with one to come":          func(io func()) { defer nothing(); io() },
	"before the statement":      func(io func()) { io(); defer nothing() },
	"between statements":        func(io func()) { defer nothing(); io(); defer nothing() },
	"with one unused":           func(io func()) { unusedBeside(io) },
	"where others have been":    func(io func()) { eighth(nothing); unusedBeside(io) },
	"beside pointers":           func(io func()) { besidePointers(io) },
	"after a callee's recovery": func(io func()) { func() { defer recovers(); panic("test") }(); io() },
	"in Once":                   func(io func()) { new(sync.Once).Do(io) },
	"in a body":                 func(io func()) { pull(io) },
	"in a body that has yielded for another": func(io func()) {
		pullTwice(func(yield func(int) bool) { pull(func() { yield(0); io() }) })
	},
	"after a body has yielded for another in one": func(io func()) {
		next, stop := iter.Pull(func(yield func(int) bool) { defer pull(func() { yield(0) }) })
		defer stop()
		next()
		io()
	},
	"after a body has yielded in one": func(io func()) {
		next, stop := iter.Pull(func(yield func(int) bool) { defer yield(0) })
		defer stop()
		next()
		io()
	},
}

func recovers() { _ = recover() }

func once(yield func() bool) { yield() }

func below(depth int, io func()) {
	if depth == 0 {
		io()
		return
	}
	below(depth-1, io)
}

func unusedThen(io func()) {
	if no {
		defer nothing()
	}
	defer io()
}

func unusedBeside(io func()) {
	if no {
		defer nothing()
	}
	defer nothing()
	if no {
		defer nothing()
	}
	io()
}

func eighth(io func()) {
	defer nothing()
	defer nothing()
	defer nothing()
	defer nothing()
	defer nothing()
	defer nothing()
	defer nothing()
	defer io()
}

// besidePointers has variables that the compiler might put among its slots.
func besidePointers(io func()) (result *bool) {
	pointers := [4]*bool{&yes, &no, &yes, &no}
	defer func() { result = pointers[3] }()
	io()
	return pointers[0]
}

func pull(io func()) {
	next, stop := iter.Pull(func(func(int) bool) { io() })
	next()
	stop()
}

func pullTwice(body iter.Seq[int]) {
	next, stop := iter.Pull(body)
	next()
	next()
	stop()
}

// succeeds reports whether a Read that call makes succeeds. The greenlet is killed before the
// Read, or else while it waits, when another goroutine must walk its stack.
func succeeds(call func(io func()), conn *net.UDPConn, killedFirst bool) (ok bool) {
	reader := greenlet.Spawn(func() error {
		if killedFirst {
			greenlet.Current().Kill()
		}
		call(func() {
			_, err := conn.Read(make([]byte, 1))
			ok = err == nil
		})
		return nil
	})
	runtime.Gosched()
	reader.Kill()
	_ = greenlet.WaitIdle()
	if !reader.Dead() {
		_, _ = conn.WriteTo([]byte{1}, conn.LocalAddr())
	}
	_ = reader.Join() // one fails with Goexit
	return ok
}

func checkAll() error {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer conn.Close()
	checked := 0
	for want, calls := range map[bool]map[string]func(func()){true: deferredCalls, false: otherCalls} {
		for name, call := range calls {
			for _, killedFirst := range []bool{true, false} {
				checked++
				if succeeds(call, conn, killedFirst) != want {
					fmt.Printf("wrong: %s (deferred: %v, killed first: %v)\n", name, want, killedFirst)
				}
			}
		}
	}
	fmt.Println(runtime.Version(), "checked", checked)
	return nil
}

func main() {
	if err := hub.Run(checkAll, hub.WithErrorHandler(func(error) {})); err != nil {
		fmt.Println("wrong:", err)
	}
}
