package netshim_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/poller"
)

const mostRequests = 1000

// A sharingServer answers each line with itself, from one buffer and under one native lock.
type sharingServer struct {
	mu      sync.Mutex
	scratch bytes.Buffer
}

func (s *sharingServer) serve(c net.Conn) error {
	defer c.Close()
	in := bufio.NewScanner(c)
	for in.Scan() {
		if err := s.reply(c, in.Text()); err != nil {
			return err
		}
	}
	return in.Err()
}

func (s *sharingServer) reply(c net.Conn, line string) error {
	if !s.mu.TryLock() { // Lock would freeze the hub
		return fmt.Errorf("the reply to %q found another parked with the lock", line)
	}
	defer s.mu.Unlock()
	fmt.Fprintln(&s.scratch, line)
	return errOf(s.scratch.WriteTo(c))
}

// A script is one client's requests, in bursts that it sends without waiting for replies.
type script []string

// randomScripts has a client with one request, one with the most, and a few in between.
func randomScripts(seed uint64) []script {
	random := rand.New(rand.NewPCG(seed, 0))
	counts := []int{1, mostRequests}
	for range 2 + random.IntN(4) {
		counts = append(counts, int(math.Pow(mostRequests, random.Float64())))
	}
	scripts := make([]script, len(counts))
	for client, left := range counts {
		longestBurst := 1 + random.IntN(2)*random.IntN(callsPerSwitch)
		for left > 0 {
			var burst strings.Builder
			for range min(left, 1+random.IntN(longestBurst)) {
				fmt.Fprintf(&burst, "%d:%d%s\n", client, left, strings.Repeat(".", random.IntN(40)))
				left--
			}
			scripts[client] = append(scripts[client], burst.String())
		}
	}
	return scripts
}

func (s script) play(c net.Conn) error {
	defer c.Close()
	for _, burst := range s {
		if _, err := io.WriteString(c, burst); err != nil {
			return err
		}
		got := make([]byte, len(burst))
		if _, err := io.ReadFull(c, got); err != nil {
			return err
		}
		if string(got) != burst {
			return fmt.Errorf("sent %q, and was answered %q", burst, got)
		}
	}
	return nil
}

func TestServerThatSharesABufferAndALockBehavesAlikeEverywhere(t *testing.T) {
	needPromptWrites(t)
	seeds := uint64(3)
	if testkit.SlowWanted() {
		seeds = 20
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, procs := range []int{1, 2} {
		runtime.GOMAXPROCS(procs)
		for _, baton := range []hub.Baton{hub.ChannelBaton, hub.CoroutineBaton} {
			for _, backend := range append(poller.Backends(), poller.None) {
				for seed := range seeds {
					t.Run(fmt.Sprintf("procs=%d/%v-%v/seed=%d", procs, baton, backend, seed), func(t *testing.T) {
						hubtest.Run(t, func() { playAll(t, randomScripts(seed)) }, hub.WithBaton(baton), hub.WithPoller(backend))
					})
				}
			}
		}
	}
}

// playAll has a client play each script to one sharingServer.
func playAll(t *testing.T, scripts []script) {
	l := listenOn(t, "tcp")
	var server sharingServer
	noError(t, greenlet.Timeout(waitLimit, func() error {
		return greenlet.Scope(func(g *greenlet.Group) error {
			for _, s := range scripts {
				g.Spawn(func() error {
					c, err := netshim.Dial("tcp", l.Addr().String())
					if err != nil {
						return err
					}
					return s.play(c)
				})
			}
			for range scripts {
				c, err := l.Accept()
				if err != nil {
					return err
				}
				g.Spawn(func() error { return server.serve(c) })
			}
			return nil
		})
	}))
}
