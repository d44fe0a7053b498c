// Package ported is patched, since it imports monkey/all.
package ported

import (
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	_ "github.com/greenhub/greenhub/monkey/all"
)

func spin() {
	hub.Run(func() error {
		for {
			time.Sleep(1)
			greenlet.Yield() // want `ignores the error`
		}
	})
}

func callbacks(h *hub.Hub) {
	h.Post(func() { time.Sleep(1) }) // want `a callback cannot wait`
	hub.WithErrorHandler(func(error) { time.Sleep(1) })
}
