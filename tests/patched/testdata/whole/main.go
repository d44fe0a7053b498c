// Whole is a program under monkey/all that says what it finds there.
package main

import (
	"errors"
	"fmt"
	"runtime"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	_ "github.com/greenhub/greenhub/monkey/all"
	"github.com/greenhub/greenhub/tests/patched/testdata/whole/early"
)

func main() {
	homes := make(chan *hub.Hub)
	early.Calls <- func() { homes <- hub.Current() }
	fmt.Println("an initialiser's goroutine is in the hub:", <-homes == hub.Current())
	fmt.Println("goleak finds it:", goleak.Find() != nil)
	close(early.Calls)
	fmt.Println("leaks after its end:", goleak.Find())
	fmt.Println("goroutines:", runtime.NumGoroutine())

	unread := greenlet.Async(func() (int, error) { return 0, errors.New("nobody read this") })
	defer runtime.KeepAlive(unread)
	runtime.Gosched()
}
