package hub_test

import (
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/netshim"
)

func TestStatsCountDescriptors(t *testing.T) {
	hubtest.Run(t, func() {
		l, err := netshim.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		g := greenlet.Spawn(func() error { _, err := l.Accept(); return err })
		_ = greenlet.Yield()
		wantEqual(t, "descriptors", hub.Current().Stats().Descriptors, 1)
		g.Kill()
		wantErr(t, g.Join(), hub.ErrKilled)
		wantErr(t, l.Close(), nil)
		wantEqual(t, "descriptors after Close", hub.Current().Stats().Descriptors, 0)
	})
}
