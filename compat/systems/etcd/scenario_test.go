//go:build linux

package etcd

import (
	"fmt"
	"sync"
	"syscall"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/greenhub/greenhub/sim"
)

var keys = []string{"a", "b", "c", "d"}

// A scenario has a client of each member read and write during faults, and checks what they saw.
type scenario struct {
	duration time.Duration // of the faults
	fresh    bool          // the disks are not synced before the faults
	history
	hosts []*sim.Host
	calm  bool // the faults are over
}

func (s scenario) run() error {
	s.start = time.Now()
	s.read = map[string]bool{}
	if err := s.boot(); err != nil {
		return err
	}
	var working sync.WaitGroup
	for i := range s.clients {
		working.Go(func() { s.work(i) })
	}
	err := sim.Chaos(s.duration,
		sim.Crashes(10*time.Second, s.hosts...),
		sim.Kills(20*time.Second, s.hosts...),
		sim.Blackouts(time.Minute, s.hosts...),
		sim.Partitions(15*time.Second, s.hosts...),
		sim.Resets(10*time.Second, s.hosts...))
	if err != nil {
		return err
	}
	s.calm = true
	working.Wait()
	if err := s.readEverywhere(); err != nil {
		return err
	}
	sim.Logf("%d requests were answered", len(s.answered))
	return s.check()
}

// boot returns once every member answers.
func (s *scenario) boot() error {
	for _, name := range members {
		s.hosts = append(s.hosts, sim.NewHost(name, runMember))
		client, err := clientv3.New(clientv3.Config{Endpoints: []string{name + ":2379"}, Logger: zap.NewNop()})
		if err != nil {
			return err
		}
		s.clients = append(s.clients, client)
	}
	if err := s.readEverywhere(); err != nil || s.fresh {
		return err
	}
	// The strict disk never writes anything back by itself, and would lose the members' directories.
	for _, h := range s.hosts {
		if err := h.Do(func() error { syscall.Sync(); return nil }); err != nil {
			return err
		}
	}
	return nil
}

func (s *scenario) work(client int) {
	random := sim.Rand()
	for n := 0; !s.calm; n++ {
		r := request{key: keys[random.IntN(len(keys))]}
		if random.IntN(2) == 0 {
			r.value = fmt.Sprintf("%d-%d", client, n)
		}
		_ = s.do(client, r) // the history has it
		time.Sleep(time.Duration(random.Int64N(int64(200 * time.Millisecond))))
	}
}

// readEverywhere reads each key from each member, and so fails if one does not recover.
func (s *scenario) readEverywhere() error {
	for client := range s.clients {
		for _, key := range keys {
			err := sim.Eventually(3*time.Minute, func() error { return s.do(client, request{key: key}) })
			if err != nil {
				return fmt.Errorf("reading from %s: %w", members[client], err)
			}
		}
	}
	return nil
}
