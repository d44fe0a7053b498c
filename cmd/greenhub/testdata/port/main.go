// Port is a program for goroutines, plus the one import.
package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	_ "github.com/greenhub/greenhub/monkey/all"
)

func main() {
	greenlets := 0
	count := func() {
		time.Sleep(time.Millisecond)
		if greenlet.Current() != nil {
			greenlets++
		}
	}
	var all sync.WaitGroup
	all.Go(count)
	all.Go(count)
	count()
	all.Wait()
	fmt.Println("greenlets:", greenlets, "of 3; built from", origin, os.Args[1:])
	if len(os.Args) > 1 && os.Args[1] == "exit" {
		os.Exit(3)
	}
}
