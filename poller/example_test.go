//go:build unix

package poller_test

import (
	"fmt"
	"log"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/poller"
)

// Try the system call; on EAGAIN arm, wait and try again.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	p, err := poller.New(poller.Default)
	check(err)
	defer p.Close()

	var pipe [2]int
	check(syscall.Pipe(pipe[:]))
	r, w := pipe[0], pipe[1]
	defer syscall.Close(r)
	defer syscall.Close(w)
	check(syscall.SetNonblock(r, true))
	check(p.Add(r, 7))
	defer func() { check(p.Remove(r)) }()

	data := make([]byte, 16)
	_, err = syscall.Read(r, data)
	fmt.Println("would block:", err == syscall.EAGAIN)
	check(p.Arm(r, poller.Readable))

	_, err = syscall.Write(w, []byte("hello"))
	check(err)

	events := make([]poller.Event, 8)
	for n := 0; n == 0; { // Wait may return early
		n, err = p.Wait(events, time.Second)
		check(err)
	}
	n, err := syscall.Read(r, data)
	check(err)
	fmt.Printf("token %d: %s\n", events[0].Token, data[:n])
	// Output:
	// would block: true
	// token 7: hello
}
