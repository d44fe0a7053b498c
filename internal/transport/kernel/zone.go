//go:build unix

package kernel

import (
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
)

// Listing the interfaces takes several system calls, too many for each link-local datagram. A hit
// is trusted for longer than a miss, which may be an interface that has just appeared.
const (
	zoneHitLifetime  = time.Minute
	zoneMissLifetime = time.Second
)

type interfaceList struct {
	all     []net.Interface
	fetched time.Time
}

var knownInterfaces atomic.Pointer[interfaceList]

func findInterface(match func(net.Interface) bool) (net.Interface, bool) {
	if known := knownInterfaces.Load(); known != nil {
		age := time.Since(known.fetched)
		i := slices.IndexFunc(known.all, match)
		if i >= 0 && age < zoneHitLifetime {
			return known.all[i], true
		}
		if age < zoneMissLifetime {
			return net.Interface{}, false
		}
	}
	all, _ := net.Interfaces() // without a list, numeric zones still work
	knownInterfaces.Store(&interfaceList{all, time.Now()})
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i], true
	}
	return net.Interface{}, false
}

// zoneIndex returns the interface that an IPv6 zone names or numbers, or 0.
func zoneIndex(zone string) uint32 {
	if zone == "" {
		return 0
	}
	if found, ok := findInterface(func(i net.Interface) bool { return i.Name == zone }); ok {
		return uint32(found.Index)
	}
	index, err := strconv.ParseUint(zone, 10, 32)
	if err != nil {
		return 0
	}
	return uint32(index)
}

func zoneName(index uint32) string {
	if index == 0 {
		return ""
	}
	if found, ok := findInterface(func(i net.Interface) bool { return uint32(i.Index) == index }); ok {
		return found.Name
	}
	return strconv.FormatUint(uint64(index), 10)
}
