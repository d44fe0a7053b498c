//go:build linux

package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

func TestPoolBoundsWhatIsClaimed(t *testing.T) {
	r, site := newRig(t), newSite(t)
	url := site.url + "/gated/page"
	r.run("enqueue", "-n=10", "fetch", url)
	worker := r.worker("-pool=3")
	eventually(t, "a full pool", func() bool { return len(site.page(url).requests) >= 3 && len(r.snapshot().workers) == 1 })
	r.awaitTicks(worker, 2) // in which it could claim more
	want := fmt.Sprintf("waiting 7, running 3, retrying 0, done 0, dead 0 WORKER HOLDS STATE %s 3 alive", worker.name())
	if got := strings.Join(strings.Fields(r.run("status")), " "); got != want {
		t.Errorf("status printed %q, want %q", got, want)
	}
	site.open()
	r.await(counts{done: 10})
}

func TestSoftLimitEndsEveryKindOfWait(t *testing.T) {
	r, site := newRig(t), newSite(t)
	jobs := map[string]string{"sleep": "1h", "primes": "2000000000", "fetch": site.url + "/gated/page"}
	for task, arg := range jobs {
		r.run("enqueue", task, arg)
	}
	r.worker("-soft=50ms", "-attempts=2")
	r.await(counts{dead: 3})
	for _, arg := range jobs {
		r.requireFiled("dead", arg, 2, errSoftLimit.Error())
	}
}

func TestHardLimitFailsAStubbornTaskWhichKeepsItsSlot(t *testing.T) {
	r := newRig(t)
	r.run("enqueue", "stubborn", "1h", "0s")
	worker := r.worker("-soft=10ms", "-hard=50ms", "-attempts=1", "-pool=1", "-grace=0")
	r.await(counts{waiting: 1, dead: 1})
	r.requireFiled("dead", "1h", 1, errHardLimit.Error())

	worker.signal(syscall.SIGTERM)
	worker.requireExit(1)
	worker.requireOutput("stubborn " + decodeJob(r.snapshot().lastDead[0]).id)
	r.require(counts{waiting: 1, dead: 1})
}

func TestComputationLeavesTheHubFree(t *testing.T) {
	r := newRig(t)
	r.run("enqueue", "primes", "2000000000")
	worker := r.worker("-grace=0")
	r.await(counts{running: 1})
	r.run("enqueue", "sleep", "1ms")
	r.await(counts{running: 1, done: 1})
	worker.signal(syscall.SIGTERM)
	worker.requireExit(0)
}

func TestRetriesBackOff(t *testing.T) {
	const backoff = 400 * time.Millisecond // longer than a tick, which any retry may take
	r, site := newRig(t), newSite(t)
	url := site.url + "/flaky/page"
	r.run("enqueue", "fetch", url)
	r.worker("-attempts=3", "-backoff="+backoff.String())
	r.await(counts{done: 1})
	r.requireFiled("done", url, 3, "0 bytes")
	if at := site.page(url).requests; len(at) != 3 || at[1].Sub(at[0]) < backoff || at[2].Sub(at[1]) < 2*backoff {
		t.Errorf("requests came at %v, want three, at least %v and %v apart", at, backoff, 2*backoff)
	}
}

func TestHopelessJobsAreDeadLettered(t *testing.T) {
	r, site := newRig(t), newSite(t)
	flaky := site.url + "/flaky/page"
	for _, fields := range [][]string{
		{"tsak", "sleep", "arg", "1s"},
		{"task", "sleep", "arg", "2s", "attempt", "first"},
		{"task", "dance", "arg", "3s"},
		{"task", "sleep", "arg", "a while"},
		{"task", "fetch", "arg", flaky},
		{"task", "primes", "arg", "100"},
	} {
		check(t, r.client.XAdd(t.Context(), &redis.XAddArgs{Stream: r.key("jobs"), Values: fields}).Err())
	}
	r.worker("-attempts=2")
	r.await(counts{done: 1, dead: 5})
	r.requireFiled("dead", "1s", 1, "no task field in map[arg:1s tsak:sleep]")
	r.requireFiled("dead", "2s", 1, `attempt "first" is not a positive number`)
	r.requireFiled("dead", "3s", 1, `unknown task "dance"`)
	r.requireFiled("dead", "a while", 1, "invalid duration")
	r.requireFiled("dead", flaky, 2, "503 Service Unavailable")
	r.requireFiled("done", "100", 1, "25 primes")
	if output := r.run("status"); !strings.Contains(output, "503 Service Unavailable") || !strings.Contains(output, "25 primes") {
		t.Errorf("status leaves out an outcome:\n%s", output)
	}
}

// busyWorker returns a worker that is held at the gate of a site, by one job.
func (r *rig) busyWorker(flags ...string) (worker *process, site *site, url string) {
	r.t.Helper()
	site = newSite(r.t)
	url = site.url + "/gated/page"
	r.run("enqueue", "fetch", url)
	worker = r.worker(flags...)
	site.awaitRequest(r.t, url)
	return worker, site, url
}

func TestDrainFinishesItsJobsAndTakesNoMore(t *testing.T) {
	r := newRig(t)
	worker, site, url := r.busyWorker()
	worker.signal(syscall.SIGTERM)
	worker.requireOutput("draining")
	r.run("enqueue", "sleep", "0s")
	site.open()
	worker.requireExit(0)
	r.require(counts{waiting: 1, done: 1})
	r.requireFiled("done", url, 1, "")
	if workers := r.snapshot().workers; len(workers) > 0 {
		t.Errorf("still listed: %+v", workers)
	}
}

func TestDrainHandsBackWhatOutlastsTheGrace(t *testing.T) {
	r := newRig(t)
	worker, site, url := r.busyWorker("-grace=10ms", "-attempts=1")
	worker.signal(syscall.SIGINT)
	worker.requireExit(0)
	r.require(counts{waiting: 1})

	site.open()
	r.worker("-attempts=1")
	r.await(counts{done: 1})
	r.requireFiled("done", url, 1, "")
}

func TestDrainWithoutRedisNamesTheJobsLeft(t *testing.T) {
	r := newRig(t)
	worker, _, _ := r.busyWorker("-grace=10ms")
	r.stopRedis()
	worker.signal(syscall.SIGTERM)
	worker.requireExit(1)
	worker.requireOutput("is left for another worker to reclaim")
}

func TestSecondSignalEndsTheDrain(t *testing.T) {
	r := newRig(t)
	worker, _, _ := r.busyWorker()
	worker.signal(syscall.SIGTERM)
	worker.requireOutput("draining")
	worker.signal(syscall.SIGTERM)
	worker.requireExit(-1)
	r.require(counts{running: 1})
}

func TestLongJobIsNotStolenFromADrainingWorker(t *testing.T) {
	const lease = 3 * time.Second
	r := newRig(t)
	owner, site, url := r.busyWorker()
	owner.signal(syscall.SIGTERM)

	// This younger job has no live owner, so its death shows that the rival has looked.
	owner.requireOutput("draining")
	r.run("enqueue", "sleep", "0s")
	r.take("ghost", 1)
	r.worker("-lease="+lease.String(), "-attempts=1")
	eventually(t, "a reclaim", func() bool { return r.counts().dead > 0 })
	r.requireFiled("dead", "0s", 1, errWorkerLost.Error())

	site.open()
	owner.requireExit(0)
	r.require(counts{done: 1, dead: 1})
	r.requireFiled("done", url, 1, "")
}

func TestWorkerStopsAJobThatItHasLost(t *testing.T) {
	r := newRig(t)
	worker, site, url := r.busyWorker()
	jobs, err := r.reclaim(t.Context(), "rival", 1, 0)
	check(t, err)
	eventually(t, "the task to stop", func() bool { return site.page(url).abandoned == 1 })
	worker.requireOutput("dropped")
	r.require(counts{running: 1})

	r.requireSettle(worker.name(), jobs[0], "done", false)
	r.requireSettle("rival", jobs[0], "done", true)
	r.requireSettle("rival", jobs[0], "done", false)
	r.require(counts{done: 1})
}
