package wait

import (
	"cmp"
	"fmt"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// Notify calls a user's function from the middle of someone else's call. So it is
// a callback, which cannot park, and its panic goes to the error handler: home's,
// or else that of the caller's hub. With neither, the panic goes on.
func Notify(home *core.Hub, notify func()) {
	if h := cmp.Or(home, core.CurrentHub()); h != nil {
		defer func() {
			if recovered := recover(); recovered != nil {
				h.Report(fmt.Errorf("OnReady callback: %w", fault.Panic(recovered)))
			}
		}()
	}
	core.AsCallback(notify)
}
