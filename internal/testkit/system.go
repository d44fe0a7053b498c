package testkit

import (
	"runtime"
	"strings"
	"testing"
)

// NotOnWine skips a test that needs something in which Go's own library fails under Wine 8.
func NotOnWine(t testing.TB, what string) {
	t.Helper()
	if UnderWine() {
		t.Skipf("Wine lacks what Go needs for %s", what)
	}
}

// NeedNetwork skips the test if the system lacks one of package net's networks.
func NeedNetwork(t testing.TB, network string) {
	t.Helper()
	if runtime.GOOS == "windows" && (network == "unixgram" || network == "unixpacket") {
		t.Skipf("Windows has no %s sockets", network)
	}
	if !strings.HasPrefix(network, "tcp") {
		NotOnWine(t, network+" sockets")
	}
}
