// Package clients has patched the default HTTP client, and no other.
package clients

import (
	"net/http"

	"example.com/user/store"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
)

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
