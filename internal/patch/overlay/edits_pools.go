package overlay

// poolEdits keep each hub, and each simulated host, from depending on another's greenlets.
var poolEdits = []edit{
	// HTTP connections.
	{"net/http/transport.go", "Transport", addField, "greenPools greenPools"},
	{"net/http/transport.go", "Transport.roundTrip", redirect, "t.alternateRoundTripper -> t.greenAlternate"},
	{"net/http/transport.go", "Transport.CloseIdleConnections", wrap, ""},
	{"net/http/transport.go", "Transport.CancelRequest", wrap, ""},

	// Lookups in progress.
	{"net/lookup.go", "Resolver.lookupIPAddr", redirect, "r.getLookupGroup -> r.greenLookups"},
}
