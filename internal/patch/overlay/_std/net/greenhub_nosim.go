package net

// greenLookupSimulated is never called, since the base patch has no simulations.
func greenLookupSimulated(string) ([]IPAddr, error) { return nil, errNoSuchHost }
