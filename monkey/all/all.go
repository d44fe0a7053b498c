// Package all is the one-line port. Importing it runs main, or a test binary, as
// a greenlet of a hub that lasts as long as the process:
//
//	import _ "github.com/greenhub/greenhub/monkey/all"
//
// The program must be built by the greenhub command; otherwise it does not link.
// The hub starts before any other package of the program's is initialised, whatever
// the import order. [Configure] sets its options.
package all

import (
	"fmt"
	"os"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/engine"
	_ "github.com/greenhub/greenhub/monkey/required"
)

var process *engine.Endless

// The patch runs this ahead of its turn, when of our packages only engine and its
// imports are initialised.
func init() {
	var err error
	process, err = engine.Adopt(engine.DefaultConfig())
	if err != nil {
		fmt.Fprintln(os.Stderr, "greenhub:", err)
		os.Exit(2)
	}
}

// Configure changes the options of the program's hub from now on, and leaves the others
// as they are. Call it from any of that hub's greenlets, usually first thing in main:
//
//	err := all.Configure(hub.WithErrorHandler(report), hub.WithStallThreshold(time.Second))
//
// It does not switch. If it returns an error, nothing has changed. The hub is already
// running and never shuts down, so [hub.WithPoller], [hub.WithClock], [hub.WithGrace] and
// [hub.WithStrictDeadlock] are refused. Failures that are still untaken as the process
// exits go to the log, since no greenlet is left to run an error handler.
func Configure(opts ...hub.Option) error {
	return process.Reconfigure(func(c engine.Config) engine.Config { return engine.Apply(c, opts) })
}
