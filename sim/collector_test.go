//go:build linux

package sim_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"testing"

	"github.com/greenhub/greenhub/sim"
)

var garbage []byte

// Package tls keeps the certificates that it has parsed until the collector takes them.
func TestTheCollectorDoesNotDecideWhereARunSwitches(t *testing.T) {
	needPreemption(t)
	sim.Explore(t, func() error {
		public, private, err := ed25519.GenerateKey(rand.Reader)
		if err != nil {
			return err
		}
		der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
		if err != nil {
			return err
		}
		server := &tls.Config{SessionTicketsDisabled: true, Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
		for range 12 {
			near, far := net.Pipe()
			go tls.Server(far, server).Handshake() //nolint:errcheck // the client fails too
			if err := tls.Client(near, &tls.Config{InsecureSkipVerify: true}).Handshake(); err != nil {
				return err
			}
			garbage = make([]byte, 1<<20)
		}
		return nil
	}, sim.WithSeeds(20), sim.WithPreemption(), sim.WithDoubleRun())
}
