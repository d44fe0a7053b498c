//go:build !unix

package load

import (
	"errors"
	"time"
)

var errNotUnix = errors.New("load: generating load needs a Unix system")

type sockets struct{}

func dial(string, int) (*sockets, error)           { return nil, errNotUnix }
func (*sockets) wait(time.Duration) ([]int, error) { return nil, errNotUnix }
func (*sockets) read(int, []byte) (int, error)     { return 0, errNotUnix }
func (*sockets) await(int, []byte) (int, error)    { return 0, errNotUnix }
func (*sockets) write(int, []byte) error           { return errNotUnix }
func (*sockets) redial(int) error                  { return errNotUnix }
func (*sockets) close()                            {}
