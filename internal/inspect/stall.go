package inspect

import (
	"fmt"
	"strings"
	"time"
)

// Stall is a report of the monitor's. Package hub documents it.
type Stall struct {
	ID         uint64
	Name       string
	Duration   time.Duration
	Repeated   bool
	Blocked    bool
	Reason     string
	Location   string
	Holder     string
	Stack      string
	Cure       string
	Suppressed int
}

// The names of culprits that are no greenlet.
const (
	callbackName = "callback"
	chainName    = "microtask chain"
)

// String says who is doing what, and where.
func (s Stall) String() string {
	who, doing := "a "+s.Name, "computing"
	if s.ID != 0 {
		who = strings.TrimSuffix(fmt.Sprintf("greenlet %d %q", s.ID, s.Name), ` ""`)
	}
	switch {
	case s.Holder != "":
		doing = "waiting for a lock"
	case s.Reason != "":
		doing = "blocked in " + s.Reason
	case s.Blocked:
		doing = "blocked"
	case s.Stack == "":
		doing = "probably computing"
	}
	switch {
	case s.Location == "":
	case s.Stack == "":
		doing += " under the function at " + s.Location
	default:
		doing += " at " + s.Location
	}
	if s.Holder != "" {
		doing += ", held by " + s.Holder
	}
	lasted := s.Duration.Round(time.Millisecond)
	if s.Repeated {
		return fmt.Sprintf("short waits have stalled a hub for most of %v, such as that of %s, %s", lasted, who, doing)
	}
	return fmt.Sprintf("%s has stalled its hub for %v, %s", who, lasted, doing)
}

func (s *Stall) cure() string {
	switch {
	case strings.Contains(s.Stack, modulePath+"internal/inspect/errlog."):
		return "make the logger's writer quick, and never park while holding its lock"
	case s.ID == 0 && s.Name == chainName:
		return "continue the chain with Hub.Post, or lower hub.WithMicrotaskBudget"
	case s.ID == 0:
		return "a callback must be brief and cannot wait; move the work into greenlet.Spawn"
	case s.Holder != "":
		return "the lock's holder is running, so the wait does not switch; hold it briefly there, or share a syncshim.Mutex"
	case !s.Blocked:
		return "call greenlet.Yield as the work goes on, or move it into hub.Offload"
	case strings.Contains(s.Stack, "\nnet/http.(*Transport).roundTrip("):
		return "wrap the client's transport in monkey.Transport, or move the call into hub.Offload"
	case strings.Contains(s.Stack, "\nos.(*File).Write("):
		return "printing never switches; have something read this output, or write it from hub.Offload"
	case s.Reason == "sleep":
		return "use timeshim.Sleep in place of time.Sleep"
	case strings.HasPrefix(s.Reason, "sync."):
		return "use package syncshim in place of sync, or wait in hub.Offload; a parked greenlet cannot release a native lock while this one keeps the hub"
	case strings.HasPrefix(s.Reason, "chan ") || strings.HasPrefix(s.Reason, "select"):
		return "use hub.Recv or hub.Send, or wait in hub.Offload"
	case s.Reason == "IO wait":
		return "use packages netshim and osshim in place of net and os, or move the call into hub.Offload"
	}
	return "move the call into hub.Offload"
}
