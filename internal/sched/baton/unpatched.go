package baton

import "github.com/greenhub/greenhub/internal/sched/core"

// unpatched is the part of core.Baton that Channel and Coroutine share. Their greenlets start
// and switch only through the hub, so there is never anything to collect, nor a native wait
// during which others run.
type unpatched struct{ hub *core.Hub }

func (*unpatched) MoveCarrier(from, to *core.Task) {
	to.SetCarrier(from.Carrier())
	from.SetCarrier(nil)
}

func (b *unpatched) QueueErrorHandler(call func()) { b.hub.QueueHandlerCallback(call) }

func (*unpatched) JoinLoop()                      {}
func (*unpatched) Collect()                       {}
func (*unpatched) SetAsleep(bool) bool            { return true }
func (*unpatched) InNativeWait(*core.Task) bool   { return false }
func (*unpatched) WantsLock(*core.Task) bool      { return false }
func (*unpatched) CancellationChanged(*core.Task) {}
func (*unpatched) CloseIdle() bool                { return false }
func (*unpatched) TryClose() bool                 { return true }
