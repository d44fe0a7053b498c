// Package early starts a goroutine as it is initialised. It imports nothing, so
// Go would initialise it before monkey/all.
package early

// Calls are run by that goroutine, until the channel is closed.
var Calls = make(chan func())

func init() {
	go func() {
		for call := range Calls {
			call()
		}
	}()
}
