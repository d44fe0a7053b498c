//go:build darwin || freebsd || linux

package poller

import "testing"

func TestKeventTranslation(t *testing.T) {
	const broken = Failed | Readable | Writable
	for _, c := range []struct {
		name string
		in   kevent
		want Events
	}{
		{"data", kevent{filter: kfilterRead}, Readable},
		{"room", kevent{filter: kfilterWrite}, Writable},
		{"peer closed wakes writers too", kevent{filter: kfilterRead, eof: true}, Hangup | Readable | Writable},
		{"our own shutdown is no hang-up", kevent{filter: kfilterWrite, eof: true}, Writable},
		{"reset on the read filter", kevent{filter: kfilterRead, eof: true, failed: true}, Hangup | broken},
		{"reset on the write filter", kevent{filter: kfilterWrite, eof: true, failed: true}, broken},
		{"read filter error", kevent{filter: kfilterRead, failed: true}, broken},
		{"write filter error", kevent{filter: kfilterWrite, failed: true}, broken},
		{"interrupt", kevent{filter: kfilterOther}, 0},
		{"interrupt with stray flags", kevent{filter: kfilterOther, eof: true, failed: true}, 0},
	} {
		if got := c.in.events(); got != c.want {
			t.Errorf("%s: events = %05b, want %05b", c.name, got, c.want)
		}
	}
}
