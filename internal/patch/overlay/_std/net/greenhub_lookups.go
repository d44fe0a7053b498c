package net

import (
	"internal/singleflight"
	"internal/strconv"
	"runtime"
)

// greenLookups is a Resolver's lookups in progress, as one hub sees them. Each runs on a
// greenlet of the hub that began it, so no other hub or plain goroutine may join it.
type greenLookups struct {
	group  *singleflight.Group
	prefix string // of the hub's keys
}

func (r *Resolver) greenLookups() greenLookups {
	lookups := greenLookups{group: r.getLookupGroup()}
	if hub := runtime.GreenHub(); hub != nil {
		lookups.prefix = strconv.FormatUint(uint64(uintptr(hub)), 16) + "\000"
	}
	return lookups
}

func (l greenLookups) DoChan(key string, lookup func() (any, error)) <-chan singleflight.Result {
	return l.group.DoChan(l.prefix+key, lookup)
}

func (l greenLookups) ForgetUnshared(key string) bool { return l.group.ForgetUnshared(l.prefix + key) }
