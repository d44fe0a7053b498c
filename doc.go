// Package greenhub is gevent for Go. It has no API of its own; start with hub.Run.
//
// A hub runs greenlets: goroutines that take turns, so that only one runs at a
// time and the state they share needs no lock. A greenlet that must wait parks,
// and another runs.
//
//   - [github.com/greenhub/greenhub/hub]: the loop, and the ways in and out of it
//   - [github.com/greenhub/greenhub/greenlet]: spawn, join, kill, timeouts, groups and pools
//   - [github.com/greenhub/greenhub/netshim], [github.com/greenhub/greenhub/timeshim],
//     [github.com/greenhub/greenhub/syncshim] and [github.com/greenhub/greenhub/osshim]: blocking calls that park
//   - [github.com/greenhub/greenhub/netshim/server]: stream, datagram and HTTP servers
//   - [github.com/greenhub/greenhub/cluster]: a hub on every core
//   - [github.com/greenhub/greenhub/monkey]: making unmodified libraries cooperate
//   - [github.com/greenhub/greenhub/sim]: runs that replay from a seed
package greenhub

// With this import, "go get" of the module also records what the library depends on.
import _ "github.com/greenhub/greenhub/hub"
