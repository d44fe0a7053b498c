package poller_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/poller"
)

func TestZeroPollerIsRefused(t *testing.T) {
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "call New") {
			t.Errorf("panicked with %q", got)
		}
	}()
	_ = new(poller.Poller).Add(0, 0)
}
