//go:build linux && basepatch

package patched

import (
	"testing"

	"github.com/greenhub/greenhub/internal/base/native"
)

// If this fails, a file that imports package sim lacks the constraint !basepatch.
func TestThisIsTheBasePatch(t *testing.T) {
	needPatch(t)
	equal(t, "the runtime has a simulator", native.PatchSimulator() != nil, false)
}
