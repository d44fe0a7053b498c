package monkey

import "net/http"

// PatchAll makes [http.DefaultClient], and with it [http.Get] and its kin, use
// [Transport]. It needs no special build, and leaves [http.DefaultTransport] an
// *http.Transport that can still be configured or replaced.
//
// Call PatchAll, and restore, while no request is under way. A second call
// changes nothing, and neither does its restore.
func PatchAll() (restore func()) {
	client := http.DefaultClient
	previous := client.Transport
	if _, patched := previous.(transport); patched {
		return func() {}
	}
	client.Transport = Transport(previous)
	return func() { client.Transport = previous }
}
