package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// Crashes is a [Fault] that cuts the power of one of hosts, as [Host.Crash] does, and restarts it later.
func Crashes(pace time.Duration, hosts ...*Host) Fault {
	hosts = victims("Crashes", hosts)
	return Fault{pace, func(random *rand.Rand) (repair func()) {
		return pick(random, hosts).cutPower(random)
	}}
}

// Blackouts is a [Fault] that cuts the power of all of hosts at once, and restarts them later.
func Blackouts(pace time.Duration, hosts ...*Host) Fault {
	hosts = victims("Blackouts", hosts)
	return Fault{pace, func(random *rand.Rand) (repair func()) {
		var repairs []func()
		for _, h := range hosts {
			repairs = append(repairs, h.cutPower(random))
		}
		return inTurn(repairs)
	}}
}

// Kills is a [Fault] that kills the process on one of hosts, as [Host.Kill] does, and restarts it later.
func Kills(pace time.Duration, hosts ...*Host) Fault {
	hosts = victims("Kills", hosts)
	return Fault{pace, func(random *rand.Rand) (repair func()) {
		h := pick(random, hosts)
		h.Kill()
		return h.holdDown()
	}}
}

// Partitions is a [Fault] that parts hosts into two sides, and heals them later. Other hosts, such
// as that of the clients, still reach both.
func Partitions(pace time.Duration, hosts ...*Host) Fault {
	hosts = distinct("Partitions", hosts, 2)
	return Fault{pace, func(random *rand.Rand) (repair func()) {
		order := shuffled(random, hosts)
		border := 1 + random.IntN(len(order)-1)
		var repairs []func()
		for _, a := range order[:border] {
			for _, b := range order[border:] {
				repairs = append(repairs, holdApart(a, b))
			}
		}
		return inTurn(repairs)
	}}
}

// Resets is a [Fault] that breaks the connections between two of hosts, as [ResetConnections] does.
func Resets(pace time.Duration, hosts ...*Host) Fault {
	hosts = distinct("Resets", hosts, 2)
	return Fault{pace, func(random *rand.Rand) (repair func()) {
		order := shuffled(random, hosts)
		ResetConnections(order[0], order[1])
		return nil
	}}
}

// distinct returns a copy of hosts, oldest first and each once, having checked that there are enough.
func distinct(caller string, hosts []*Host, fewest int) []*Host {
	for _, h := range hosts {
		h.on(caller)
	}
	hosts = slices.Compact(slices.SortedFunc(slices.Values(hosts), byAge))
	if len(hosts) < fewest {
		panic(fmt.Sprintf("sim: %s was given %d hosts; give it %d or more", caller, len(hosts), fewest))
	}
	return hosts
}

// victims is distinct for a fault that ends its hosts' lives.
func victims(caller string, hosts []*Host) []*Host {
	for _, h := range hosts {
		h.mortal(caller)
	}
	return distinct(caller, hosts, 1)
}

func byAge(a, b *Host) int { return a.Addr().Compare(b.Addr()) }

func pick(random *rand.Rand, hosts []*Host) *Host { return hosts[random.IntN(len(hosts))] }

func shuffled(random *rand.Rand, hosts []*Host) []*Host {
	order := slices.Clone(hosts)
	random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	return order
}

func inTurn(repairs []func()) func() {
	return func() {
		for _, repair := range repairs {
			repair()
		}
	}
}

// cutPower crashes h and holds it down. What its disk keeps follows from random too, so that the crash
// is as severe when shrinking has left earlier ones out.
func (h *Host) cutPower(random *rand.Rand) (release func()) {
	h.machine.SeedDisk(random.Uint64())
	h.Crash()
	return h.holdDown()
}

// holdDown counts a fault that has taken h down. The last one to release h restarts it.
func (h *Host) holdDown() (release func()) {
	h.outages++
	return func() {
		h.outages--
		if h.outages == 0 && !h.Up() {
			h.Restart()
		}
	}
}

// holdApart partitions two hosts, until every fault that has done so has released them.
func holdApart(a, b *Host) (release func()) {
	cuts := current("Partitions").chaos.cuts
	pair := [2]*Host{a, b}
	slices.SortFunc(pair[:], byAge)
	cuts[pair]++
	Partition(a, b)
	return func() {
		cuts[pair]--
		if cuts[pair] == 0 {
			Heal(a, b)
		}
	}
}
