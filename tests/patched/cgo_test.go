//go:build linux && cgo && !netgo

package patched

import (
	"net"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
)

func TestCgoResolverSwitches(t *testing.T) {
	needPatch(t)
	t.Setenv("GODEBUG", "netdns=cgo")
	if !testkit.InChild(t) { // package net reads the setting once
		return
	}
	run(t, func() {
		equal(t, "switches", switches(func() { must(net.LookupHost("localhost")) }), true)
	})
}
