//go:build linux

package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestRedisRestartCostsNoAttempt(t *testing.T) {
	const lease = 3 * time.Second
	r := newRig(t)
	owner, slow, slowURL := r.busyWorker("-pool=1")
	rival, quick, quickURL := r.busyWorker("-lease=" + lease.String())

	// One job ends during the outage. The other outlasts its lease, and its
	// owner is the last to find Redis again.
	r.stopRedis()
	owner.requireOutput("Redis failed")
	quick.open()
	time.Sleep(lease) // the outage must last this long
	owner.signal(syscall.SIGSTOP)
	r.restartRedis()
	rival.requireOutput("Redis is back")
	r.awaitTicks(rival, 2) // in which it could take the owner's job
	owner.signal(syscall.SIGCONT)
	owner.requireOutput("Redis is back")

	slow.open()
	r.run("enqueue", "sleep", "0s")
	r.await(counts{done: 3})
	r.requireFiled("done", slowURL, 1, "")
	r.requireFiled("done", quickURL, 1, "")
}

func TestWorkerSurvivesRedisComingBackEmpty(t *testing.T) {
	r := newRig(t)
	r.busyWorker("-pool=1")
	r.stopRedis()
	check(t, os.RemoveAll(filepath.Join(r.dir, "appendonlydir")))
	r.restartRedis()
	r.require(counts{})
	r.run("enqueue", "sleep", "0s")
	r.await(counts{done: 1})
}

func TestWorkerSurvivesItsQueueBeingDeleted(t *testing.T) {
	r := newRig(t)
	r.run("enqueue", "sleep", "0s")
	r.take("ghost", 1)
	r.worker("-lease=" + minLease.String())
	r.await(counts{done: 1}) // so it is looking for abandoned jobs as well as new ones

	check(t, r.client.FlushAll(t.Context()).Err())
	r.run("enqueue", "sleep", "0s")
	r.await(counts{done: 1})
}

func TestWorkerClearsABacklogThatHasFilledRedis(t *testing.T) {
	r, site := newRig(t), newSite(t)
	r.run("enqueue", "fetch", site.url+"/flaky/page", site.url+"/page")
	check(t, r.client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	r.worker()
	eventually(t, "both results", func() bool { return r.client.XLen(t.Context(), r.key("done")).Val() == 2 })
}

func TestDrainEndsWhileRedisHangs(t *testing.T) {
	r := newRig(t)
	// With no timeouts of go-redis's own, only the grace can end the drain.
	worker, _, _ := r.busyWorker("-grace=1s", "-redis", r.url()+"?read_timeout=1h&write_timeout=1h&pool_timeout=1h")
	r.server.signal(syscall.SIGSTOP)
	worker.signal(syscall.SIGTERM)
	worker.requireExit(1)
	worker.requireOutput("is left for another worker to reclaim: " + errNoAnswer.Error())
	r.server.signal(syscall.SIGCONT)
}

// Ctrl-C on "worker work 2>&1 | tee log" ends the reader as well.
func TestDrainOutlivesTheReaderOfItsLog(t *testing.T) {
	r, site := newRig(t), newSite(t)
	url := site.url + "/gated/page"
	r.run("enqueue", "fetch", url)
	pipe := filepath.Join(t.TempDir(), "pipe")
	check(t, syscall.Mkfifo(pipe, 0o600))
	reader, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(t, err)
	binary, err := patchedBinary()
	check(t, err)
	worker := start(t, "sh", "-c", `exec "$@" 2>"$0"`, pipe, binary, "work", "-redis", r.url(), "-grace=1h")
	site.awaitRequest(t, url)

	check(t, reader.Close())
	worker.signal(syscall.SIGINT)
	site.open()
	worker.requireExit(0)
	r.require(counts{done: 1})
}
