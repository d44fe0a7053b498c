package context

import "runtime"

// greenOnCallersHost returns f, to be run on the caller's simulated host, since whoever ends
// the context may be on another. Once the simulation has ended, f does not run.
func greenOnCallersHost(f func()) func() {
	site := runtime.GreenSite()
	return func() {
		if runtime.GreenSimulating() {
			runtime.GreenMoveTo(site)
			f()
		}
	}
}
