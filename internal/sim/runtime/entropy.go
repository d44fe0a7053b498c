package runtime

import (
	"crypto/fips140"
	"fmt"
)

// CheckEntropy fails if the seed cannot decide the random bytes of package crypto.
func CheckEntropy() error { return checkEntropy(fips140.Version(), fips140.Enabled()) }

// The patch edits the latest FIPS module, but cannot reach a snapshot of it. With FIPS
// mode off, and in v1.0.0 always, a snapshot's bytes follow from the system's, which
// the seed decides. Later snapshots mix in the processor's jitter.
func checkEntropy(module string, fipsMode bool) error {
	if !fipsMode || module == "latest" || module == "v1.0.0" {
		return nil
	}
	return fmt.Errorf("sim: no seed can decide the random bytes of FIPS module %s; test with GOFIPS140=latest or GODEBUG=fips140=off", module)
}
