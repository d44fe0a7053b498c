//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"
)

func TestThreeWorkersLoseNoJobToAKillOrADrain(t *testing.T) {
	const jobs, pool = 10_000, 40
	r, site := newRig(t), newSite(t)

	// There are enough gated jobs to fill every pool, so each worker must get some.
	// They are spread out, so the signals find the workers busy with others too.
	urls := make([]string, jobs)
	for n := range urls {
		urls[n] = fmt.Sprint(site.url, "/", n)
		if n >= jobs/4 && n%25 == 0 {
			urls[n] = fmt.Sprint(site.url, "/gated/", n)
		}
	}
	flags := []string{fmt.Sprint("-pool=", pool), "-lease=3s", "-attempts=100"}
	killed, drained, survivor := r.worker(flags...), r.worker(flags...), r.worker(flags...)
	check(t, r.add(t.Context(), "fetch", urls))

	audit := func(when string) {
		t.Helper()
		if lost := r.lost(site, urls); len(lost) > 0 {
			t.Fatalf("%s, %d jobs are acknowledged but unfinished, such as %s", when, len(lost), lost[0])
		}
	}
	atGate := func(worker *process) (stuck []string) {
		held := r.held(worker.name())
		if len(held) > pool {
			t.Fatalf("a worker with %d slots holds %d jobs", pool, len(held))
		}
		return slices.DeleteFunc(held, func(url string) bool { return !strings.Contains(url, "/gated/") || !site.page(url).waiting() })
	}
	var orphans []string
	eventually(t, "jobs in every worker's hands", func() bool {
		if site.page(urls[jobs/4]).waiting() {
			audit("before the signals")
			orphans = atGate(killed)
		}
		return len(orphans) > 0 && len(atGate(drained)) > 0 && len(atGate(survivor)) > 0
	})

	killed.signal(syscall.SIGKILL)
	drained.signal(syscall.SIGTERM)
	killed.requireExit(-1)
	drained.requireOutput("draining")
	t.Logf("the killed worker held %d jobs, and the drained one %d", len(r.held(killed.name())), len(r.held(drained.name())))
	for _, url := range orphans { // or the site might count its answer to a dead worker
		eventually(t, "the killed worker's hang-up", func() bool { return site.page(url).abandoned > 0 })
	}
	audit("after the kill")

	site.open()
	drained.requireExit(0)
	if held := r.held(drained.name()); len(held) > 0 {
		t.Errorf("the drained worker left %d jobs behind", len(held))
	}
	audit("after the drain")

	r.await(counts{done: jobs})
	audit("at the end") // the queue is empty, so this says that every job completed
	for _, url := range orphans {
		if p := site.page(url); len(p.requests) < 2 || p.completed == 0 {
			t.Errorf("the killed worker's %s did not run again: %+v", url, p)
		}
	}
	eventually(t, "the departed workers to be forgotten", func() bool { return len(r.snapshot().workers) == 1 })
	survivor.signal(syscall.SIGTERM)
	survivor.requireExit(0)
}

func TestAuditFindsAnEarlyAcknowledgement(t *testing.T) {
	r, site := newRig(t), newSite(t)
	urls := []string{site.url + "/acknowledged", site.url + "/done", site.url + "/retrying", site.url + "/running", site.url + "/waiting"}
	check(t, r.add(t.Context(), "fetch", urls))
	jobs := r.take("cheat", 4)
	check(t, r.client.XAck(t.Context(), r.key("jobs"), group, jobs[0].entry).Err())
	r.requireSettle("cheat", jobs[1], "done", true)
	r.requireSettle("cheat", jobs[2], "retry", true)
	if got := r.lost(site, urls); !slices.Equal(got, urls[:2]) {
		t.Errorf("the audit found %v, want %v", got, urls[:2])
	}
}

// lost returns the jobs that Redis will never deliver again, though the site
// has not seen them complete. Redis is read first, and at one instant.
func (r *rig) lost(site *site, urls []string) []string {
	r.t.Helper()
	const owedScript = `
		local owed, last = redis.call('ZRANGE', KEYS[2], 0, -1), redis.call('XINFO', 'GROUPS', KEYS[1])[1][8]
		local function add(entries)
			for _, entry in ipairs(entries) do table.insert(owed, cjson.encode(entry[2])) end
		end
		add(redis.call('XRANGE', KEYS[1], '(' .. last, '+'))
		for _, pending in ipairs(redis.call('XPENDING', KEYS[1], ARGV[1], '-', '+', 1000000)) do
			add(redis.call('XRANGE', KEYS[1], pending[1], pending[1]))
		end
		return owed`
	records, err := r.client.Eval(r.t.Context(), owedScript, []string{r.key("jobs"), r.key("retries")}, group).StringSlice()
	check(r.t, err)
	owed := map[string]bool{}
	for _, record := range records {
		var fields []string
		check(r.t, json.Unmarshal([]byte(record), &fields))
		owed[fields[slices.Index(fields, "arg")+1]] = true
	}
	return slices.DeleteFunc(slices.Clone(urls), func(url string) bool { return owed[url] || site.page(url).completed > 0 })
}

// held returns the arguments of the jobs that are pending for a worker.
func (r *rig) held(worker string) (args []string) {
	r.t.Helper()
	ctx := r.t.Context()
	pending, err := r.client.XPendingExt(ctx, &redis.XPendingExtArgs{
		Stream: r.key("jobs"), Group: group, Consumer: worker, Start: "-", End: "+", Count: 1 << 20,
	}).Result()
	check(r.t, err)
	reads := r.client.Pipeline()
	for _, p := range pending {
		reads.XRange(ctx, r.key("jobs"), p.ID, p.ID)
	}
	results, err := reads.Exec(ctx)
	check(r.t, err)
	for _, result := range results {
		for _, j := range decodeJobs(result.(*redis.XMessageSliceCmd).Val()) {
			args = append(args, j.arg)
		}
	}
	return args
}

// take claims n new jobs, as a worker of that name would.
func (r *rig) take(worker string, n int) (jobs []job) {
	r.t.Helper()
	eventually(r.t, "jobs to claim", func() bool {
		more, err := r.claim(r.t.Context(), worker, n-len(jobs), tick)
		check(r.t, err)
		jobs = append(jobs, more...)
		return len(jobs) == n
	})
	return jobs
}

func (r *rig) requireSettle(worker string, j job, to string, wantHeld bool) {
	r.t.Helper()
	if held, err := r.settle(r.t.Context(), worker, j, verdict{to: to}); err != nil || held != wantHeld {
		r.t.Fatalf("settling as %s: %v, %v; want %v", worker, held, err, wantHeld)
	}
}
