// Package systems takes well-known programs, unmodified, through crashes under package sim: embedded
// databases in stores, a gossip protocol in memberlist, and a three-member etcd in etcd. They need the
// patched build on Linux:
//
//	go tool greenhub test ./...
//
// docs/bugs.md lists what they have found. This prints the report of each bug in a store:
//
//	go tool greenhub test ./stores -v -run Found
package systems
