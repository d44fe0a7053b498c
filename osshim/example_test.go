//go:build unix

package osshim_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/osshim"
	"github.com/greenhub/greenhub/syncshim"
)

func ExampleCmd() {
	err := hub.Run(func() error {
		shout := osshim.Command("tr", "a-z", "A-Z")
		shout.Stdin, shout.Stdout = strings.NewReader("hello\n"), os.Stdout
		if err := shout.Run(); err != nil {
			return err
		}

		// A timeout kills and reaps the child.
		err := greenlet.Timeout(10*time.Millisecond, osshim.Command("sleep", "60").Run)
		fmt.Println("timed out:", errors.Is(err, greenlet.ErrTimeout))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// HELLO
	// timed out: true
}

func ExampleHandleSignal() {
	err := hub.Run(func() error {
		var resized syncshim.Event
		stop := osshim.HandleSignal(func(os.Signal) error {
			fmt.Println("redrawing") // in a greenlet, so it may block and use the hub's state
			resized.Set()
			return nil
		}, syscall.SIGWINCH)
		defer stop()

		if err := syscall.Kill(os.Getpid(), syscall.SIGWINCH); err != nil {
			return err
		}
		return resized.Wait()
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: redrawing
}

func ExampleSelect() {
	err := hub.Run(func() error {
		r, w, err := os.Pipe()
		if err != nil {
			return err
		}
		defer r.Close()
		greenlet.Spawn(w.Close)

		ready, err := osshim.Select(osshim.Watch{FD: r.Fd(), Read: true})
		fmt.Println(len(ready), "ready")
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 1 ready
}
