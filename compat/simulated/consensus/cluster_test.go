//go:build patched

// Package consensus simulates three nodes of hashicorp/raft, on its TCP transport
// and its file snapshots.
package consensus

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/greenhub/greenhub/compat/simulated"
	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/sim"
)

func TestRaft(t *testing.T) { simulated.Explore(t, scenario) }

func TestSeedsShareAProcess(t *testing.T) { simulated.Search(t, scenario) }

// scenario writes while the leader is cut off from its peers, while the next leader is
// down, and across a crash of all three. Then they must agree, and have lost nothing.
func scenario() error {
	c := newCluster()
	writer := greenlet.Spawn(c.keepWriting)
	for _, step := range []struct {
		name string
		do   func(leader *node)
	}{
		{"the start", func(*node) {}},
		{"the partition", c.cutOff},
		{"its end", func(*node) { sim.HealAll() }},
		{"the leader's crash", func(leader *node) { leader.host.Crash() }},
		{"its restart", func(*node) { c.restart(func(h *sim.Host) bool { return !h.Up() }) }},
		{"the crash of all", func(*node) { c.restart(func(*sim.Host) bool { return true }) }},
	} {
		step.do(c.nodes[c.leader])
		enough := len(c.acknowledged) + 10
		if err := simulated.Await("writes after "+step.name, func() bool { return len(c.acknowledged) >= enough }); err != nil {
			return err
		}
		simulated.Pause(time.Second)
	}
	c.done = true
	if err := writer.Join(); err != nil {
		return err
	}
	return c.verify()
}

// cluster is the nodes, and their client on main's host.
type cluster struct {
	nodes        []*node
	leader       int // as far as the client knows
	acknowledged []string
	done         bool
}

func newCluster() *cluster {
	c := new(cluster)
	var members raft.Configuration
	for _, name := range []string{"a", "b", "c"} {
		n := new(node)
		n.host = sim.NewHost(name, func() error { return n.boot(members) })
		c.nodes = append(c.nodes, n)
		members.Servers = append(members.Servers, raft.Server{ID: raft.ServerID(name), Address: raft.ServerAddress(name + raftPort)})
	}
	return c
}

// cutOff leaves the client able to reach the old leader, whose writes must then come to nothing.
func (c *cluster) cutOff(leader *node) {
	for _, n := range c.nodes {
		sim.Partition(leader.host, n.host)
	}
}

func (c *cluster) restart(which func(*sim.Host) bool) {
	for _, n := range c.nodes {
		if which(n.host) {
			n.host.Restart()
		}
	}
}

// keepWriting sends rising numbers to one node until that fails, and then to the next.
func (c *cluster) keepWriting() error {
	const timeout, interval = time.Second, 200 * time.Millisecond
	for number := 0; !c.done; c.leader = (c.leader + 1) % len(c.nodes) {
		time.Sleep(interval)
		conn, err := net.DialTimeout("tcp", c.nodes[c.leader].host.Name()+clientPort, timeout)
		if err != nil {
			continue
		}
		for ; !c.done; time.Sleep(interval) {
			number++
			value := strconv.Itoa(number)
			if err := write(conn, value, timeout); err != nil {
				sim.Logf("writing %s: %v", value, err)
				break
			}
			c.acknowledged = append(c.acknowledged, value)
		}
		if err := conn.Close(); err != nil {
			return err
		}
	}
	return nil
}

func write(conn net.Conn, value string, timeout time.Duration) error {
	if err := conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	if _, err := fmt.Fprintln(conn, value); err != nil {
		return err
	}
	_, err := io.ReadFull(conn, make([]byte, len(value)+1))
	return err
}

// verify allows a write that was not acknowledged to be there or not.
func (c *cluster) verify() error {
	var agreed []string
	err := simulated.Await("the nodes to agree", func() bool {
		agreed = c.nodes[0].state.values
		return !slices.ContainsFunc(c.nodes, func(n *node) bool {
			return !slices.Equal(n.state.values, agreed) || n.raft.AppliedIndex() != n.raft.LastIndex()
		})
	})
	if err != nil {
		return err
	}
	kept := slices.DeleteFunc(slices.Clone(agreed), func(value string) bool { return !slices.Contains(c.acknowledged, value) })
	if !slices.Equal(kept, c.acknowledged) {
		return fmt.Errorf("the nodes acknowledged %v, but hold %v", c.acknowledged, agreed)
	}
	return nil
}
