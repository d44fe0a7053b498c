package net

import "runtime"

// greenLookupSimulated avoids a Resolver's lookups in progress, which simulated hosts would share.
func greenLookupSimulated(host string) (addrs []IPAddr, err error) {
	if err := runtime.GreenBeginDial(); err != nil {
		return nil, err
	}
	found, err := runtime.GreenLookupHost(host)
	for _, ip := range found {
		addrs = append(addrs, IPAddr{IP: ParseIP(ip)})
	}
	return addrs, err
}

func greenNoRecord(name string) error { return newDNSError(errNoSuchHost, name, "") }
