// Forks uses sockets while ForkLock is held, as it is while a child starts.
package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/poller"
)

func main() {
	time.AfterFunc(20*time.Second, func() { log.Fatal("the hub froze") })
	for _, backend := range poller.Backends() {
		if err := hub.Run(acceptDuringForks, hub.WithPoller(backend)); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println("no freeze")
}

func acceptDuringForks() error {
	l, err := netshim.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	accept := func() error {
		c, err := l.Accept()
		if err != nil {
			return err
		}
		return c.Close()
	}
	client, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		return err
	}
	defer client.Close()
	if err := duringFork(accept, func() error { return nil }); err != nil {
		return err
	}
	if err := duringFork(accept, l.Close); !errors.Is(err, net.ErrClosed) {
		return fmt.Errorf("Accept gave %v, want net.ErrClosed", err)
	}
	return duringFork(func() error { return nil }, func() error {
		p, err := poller.New(poller.Poll)
		if err != nil {
			return err
		}
		return p.Close()
	})
}

// duringFork starts call and then runs meanwhile, both under the lock, and returns how they fared.
func duringFork(call, meanwhile func() error) error {
	syscall.ForkLock.Lock()
	var failure error
	caller := greenlet.Spawn(func() error { failure = call(); return nil })
	err := errors.Join(greenlet.Yield(), meanwhile())
	syscall.ForkLock.Unlock()
	err = errors.Join(err, caller.Wait())
	return errors.Join(err, failure)
}
