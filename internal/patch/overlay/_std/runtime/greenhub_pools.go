package runtime

import "unsafe"

// GreenHubPools returns the variable in which net/http keeps the pools of the caller's
// hub, or nil if the caller's go statements make plain goroutines.
func GreenHubPools() *any {
	if m := greenVisible(); m != nil {
		return &m.hub.pools
	}
	return nil
}

func (greenAPI) Pools(hub unsafe.Pointer) any { return (*greenHub)(hub).pools }
