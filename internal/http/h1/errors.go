package h1

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// ErrFinished is the error of a writer whose handler has returned.
var ErrFinished = errors.New("server: request used after its handler returned; wait for the greenlets that share it")

// ErrOvertaken is the error of a writer or body whose handler has run out of time.
var ErrOvertaken = fault.TimeoutError(fmt.Errorf("server: the client is answered without its handler, which should return: %w", http.ErrHandlerTimeout))

// Pace lets other greenlets run if err is not nil, and returns it. Most failures of a response are
// sticky and come without parking, so a loop that ignored them would never give up the hub.
func Pace(err error) error {
	if err != nil {
		core.Current().GiveWay()
	}
	return err
}

// Interim reports whether a final status has to follow status. It panics if status is none at all.
func Interim(status int) bool {
	if status < 100 || status > 999 {
		panic(fmt.Sprintf("server: WriteHeader was given %d; a status has three digits", status))
	}
	return status < http.StatusOK && status != http.StatusSwitchingProtocols
}

// IsAbort reports whether a handler's panic only asks for its response to be dropped.
func IsAbort(recovered any) bool {
	err, ok := recovered.(error)
	return ok && errors.Is(err, http.ErrAbortHandler)
}
