package http

import (
	"runtime"
	"unsafe"
)

// greenDefault is what DefaultTransport begins as. It belongs to the real world.
var greenDefault RoundTripper

func init() { greenDefault = DefaultTransport }

// greenUser is a simulated host in one of its lives, or with no site the real world.
type greenUser struct{ site any }

// greenOnHost returns t to whoever first uses it. Any other simulated host gets a
// copy, or its requests would travel on that one's connections.
func (t *Transport) greenOnHost() *Transport {
	var user greenUser
	if runtime.GreenSimulating() {
		user.site = runtime.GreenSite()
	}
	if t.greenOwner.Load() == nil && RoundTripper(t) != greenDefault {
		t.greenOwner.CompareAndSwap(nil, user)
	}
	if user.site == nil || t.greenOwner.Load() == any(user) {
		return t
	}
	own := runtime.GreenLocal(unsafe.Pointer(t))
	if *own == nil {
		clone := t.Clone()
		clone.ForceAttemptHTTP2 = t.TLSNextProto["h2"] != nil || t.ForceAttemptHTTP2 // t's own set-up has added a TLS config
		*own = clone
	}
	return (*own).(*Transport)
}
