// Insists is patched, since it will not run otherwise.
package main

import (
	"log"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
)

func main() {
	if !monkey.Patched() {
		log.Fatal("build it with greenhub")
	}
	hub.Run(func() error { time.Sleep(1); return nil })
}
