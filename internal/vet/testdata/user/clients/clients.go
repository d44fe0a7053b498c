// Package clients has patched the default HTTP client, and no other.
package clients

import (
	"net/http"
	"sync"

	"example.com/user/store"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
)

func cached(mu *sync.Mutex) {
	hub.Run(func() error {
		mu.Lock()
		http.Get("") // want `mu is held while http.Get parks`
		mu.Unlock()
		mu.Lock()
		store.Fetch() // want `mu is held while store.Fetch parks`
		mu.Unlock()
		return nil
	})
}

func requests() {
	monkey.PatchAll()
	own := &http.Client{}
	hub.Run(func() error {
		http.Get("")
		http.DefaultClient.Do(nil)
		store.Fetch()
		own.Do(nil) // want `monkey.Transport`
		return nil
	})
}
