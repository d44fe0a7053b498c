package fixes

import (
	"net"
	"sync"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/syncshim"
)

// A fix would break all but the last of these.

func underLock(mu *sync.Mutex, skip bool) error {
	mu.Lock()
	if skip {
		mu.Unlock()
		return nil
	}
	defer mu.Unlock()
	time.Sleep(1)       // want `time.Sleep`
	net.Dial("tcp", "") // want `net.Dial`
	return nil
}

func beforeRelease(wg *syncshim.WaitGroup) error {
	time.Sleep(1) // want `time.Sleep`
	wg.Done()
	return nil
}

func awaitReady(ready chan int) { <-ready } // want `receive`

func flush(done chan int) error {
	<-done // want `receive`
	return nil
}

func alsoCallback() error {
	time.Sleep(1) // want `a callback cannot wait`
	return nil
}

func harmful(mu *sync.Mutex) {
	hub.Run(alsoCallback)
	hub.Run(func() error {
		defer flush(nil)
		hub.Microtask(func() { alsoCallback() })
		underLock(mu, false)
		beforeRelease(nil)
		awaitReady(nil)
		net.ListenPacket("ip4:icmp", "") // want `net.ListenPacket`

		mu.Lock()
		mu.Unlock()
		time.Sleep(1) // want `time.Sleep`
		return nil
	})
}
