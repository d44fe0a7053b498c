// Package simulated is what three scenarios share: net/http in web, grpc-go in rpc
// and hashicorp/raft in consensus. Each takes its library, unmodified, through a
// partition and a crash under package sim. They need a patched build and the tag
// "patched", which a test in the parent directory gives them.
package simulated
