//go:build tagged

package branches

import "testing"

// The test of the command declares fault in an overlay.
func TestTagged(t *testing.T) {
	t.Run("other", func(t *testing.T) { t.Error("other part") })
	t.Run("it's bad", func(t *testing.T) { t.Error(fault) })
}
