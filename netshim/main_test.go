package netshim_test

import (
	"testing"

	"go.uber.org/goleak"
)

// Tests are parallel unless they count or change something process-wide, or measure time.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
