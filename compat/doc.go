// Package compat checks that libraries written for goroutines work, unmodified,
// as greenlets. Its tests drive the greenhub command:
//
//	go test -race -count=1 ./...
//
// They run the test suites of golang.org/x/sync and gorilla/websocket, and the
// tests in the clients directory against a Redis and a PostgreSQL server that
// they start on loopback. With CI=true those suites also run on the next Go release,
// and zap's, five of Go's own and the tests in the rpc directory run on this one.
// The scenarios in the simulated directory must then replay exactly, seed by seed.
// Other projects' tests run in a network namespace that has only loopback.
//
// They also put gin, chi and two WebSocket libraries on server.HTTP, and curl and
// nginx in front of it.
//
// The tests need Linux. Without -count=1, go may repeat an old result, since it
// cannot see that they depend on the patch.
package compat
