//go:build linux

package compat

import "testing"

func TestWebSocketsPatched(t *testing.T) { buildGreenhub(t).test(t, "websockets", nil).require(t, 7) }
