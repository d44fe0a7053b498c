package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// A grid is a Markdown table yet to be filled with medians. On the page, it follows
// the line "<!-- bench: NAME -->".
type grid struct {
	name, corner string
	against      string // whose values the others are divided by, if any
	contenders   []string
	rows         []group
}

var headings = map[string]string{
	contender.Baseline: "Goroutines", channel: "Channel", batched: "Channel, `BatchWrites`", coroutine: "Coroutine",
	bystander: "Base patch, no hub", simBystander: "Simulation's patch, no hub",
	"patched": "Goroutine code in a patched hub", "patched-net": "Patched, package net", "patched-shim": "Patched, shims",
	"fasthttp": "fasthttp", "gnet": "gnet", "gevent": "gevent", "bare-epoll": "Bare epoll", "redis-server": "Redis",
	oneHub: "Patched, one hub", everyCore: "Patched, every core", "greenhub": "`greenhub explore`", "simulated": "Simulated",
}

// grids returns the tables of docs/performance.md.
func grids() []grid {
	const (
		goroutines = contender.Baseline
		idleCase   = "idle/conns=10000"
	)
	latencyCase := echoLatency.name()
	cpu := func(label, workload string) group { return group{label, workload, report.CPUPerOp, ""} }
	largeEcho := func(conns int) string { return echo{conns: conns, size: large}.name() }
	servers := []string{channel, coroutine, "patched-shim", "patched-net"}
	webServers := slices.Concat(servers, []string{"fasthttp", "gevent"})
	echoServers := slices.Concat(servers, []string{"gnet", "gevent", "bare-epoll"})
	return []grid{
		{"http", "HTTP/1.1, 100 connections", goroutines, webServers, []group{
			cpu("GET", webGet.name()), cpu("GET, under wrk", wrk{}.name()), cpu("JSON POST", webJSON.name()),
			cpu("GET over TLS", webTLS.name()), cpu("GET, a connection for each", webChurn.name()),
		}},
		{"http2", "HTTP/2 over TLS, 100 connections", goroutines, servers, []group{
			cpu("GET", web2Get.name()), cpu("JSON POST", web2JSON.name()),
		}},
		{"growth", "CPU for a GET", "", []string{goroutines, channel, "patched-shim"}, []group{
			{"At 10,000 connections, over that at 100", webGrowth{}.name(), growth, ""},
		}},
		{"service", "The whole service", goroutines, []string{oneHub, everyCore, "gevent"}, []group{
			cpu("CPU for a request", shop{}.name()), {"Requests a second (higher is better)", shop{}.name(), report.OpsPerSecond, ""},
		}},
		{"http-latency", "HTTP GET", goroutines, webServers, []group{
			{"p50", webLatency.name(), report.P50, ""}, {"p99", webLatency.name(), report.P99, ""},
		}},
		{"http-memory", "Bytes, HTTP/1.1", "", []string{goroutines, channel, "patched-shim", "fasthttp"}, []group{
			{"Plain", idlePlain.name(), report.BytesPerOp, ""}, {"TLS", idleTLS.name(), report.BytesPerOp, ""},
		}},
		{"echo", "Echo", goroutines, slices.Insert(slices.Clone(echoServers), 1, batched), []group{
			cpu("64 B, 1 connection", smallEcho(1)), cpu("64 B, 100 connections", smallEcho(100)),
			cpu("64 B, 1,000 connections", smallEcho(1000)), cpu("64 B, 10,000 connections", smallEcho(10_000)),
			cpu("64 KiB, 1 connection", largeEcho(1)), cpu("64 KiB, 100 connections", largeEcho(100)),
			cpu("A connection for each request", echo{conns: 100, churn: true}.name()),
		}},
		{"latency", "Echo", goroutines, echoServers, []group{
			{"p50", latencyCase, report.P50, ""}, {"p99", latencyCase, report.P99, ""}, {"p99.9", latencyCase, report.P999, ""},
		}},
		{"kv", "Under redis-benchmark", goroutines, []string{channel, coroutine, "redis-server"}, []group{cpu("SET, INCR and GET", "kv")}},
		{"memory", "Bytes, echo", "", []string{goroutines, channel, coroutine, "patched-net", "gnet", "gevent"}, []group{
			{"With a 4 KiB buffer each", idleCase, report.BytesPerOp, ""}, {"With pooled buffers", idleCase, report.BytesPerOp, "-pooled"},
		}},
		{"micro", "Against", goroutines, []string{channel, coroutine, "patched"}, []group{
			cpu("A switch: channel ping-pong", "switch"), cpu("Spawn and join: `go` with a WaitGroup", "spawn"),
			cpu("Queue ping-pong: buffered channels", "queue"), cpu("100,000 timers: `time.AfterFunc`", "timers"),
			cpu("A Timeout that does not fire: `context.WithTimeout`", "timeout"),
		}},
		{"explore", "A small test", "", []string{"greenhub"}, []group{
			{"Seeds a second, for each core", exploration{}.name(), seedsPerCore, ""},
		}},
		{"etcd", "Three members of etcd, through faults", "", []string{"simulated"}, []group{
			{"Virtual seconds for a second of CPU", simulatedEtcd{}.name(), virtualPerCPU, ""},
		}},
		{"patchcost", "Against a plain build", goroutines, []string{bystander, simBystander}, []group{
			cpu("Channel ping-pong", "patchcost/switch"), cpu("Buffered send and receive", "patchcost/buffered"),
			cpu("Spawn", "patchcost/spawn"), cpu("Mutex", "patchcost/mutex"), cpu("Echo", "patchcost/"+smallEcho(100)),
		}},
	}
}

// updatePage rewrites the marked tables of a Markdown file.
func updatePage(path string, results report.Results) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	page := string(text)
	marked := false
	for _, g := range grids() {
		markedTable := regexp.MustCompile(`(?m)^<!-- bench: ` + g.name + ` -->\n\n((?:\|.*\n)*)`)
		at := markedTable.FindStringSubmatchIndex(page)
		if at == nil {
			continue
		}
		start, end := at[2], at[3]
		page = page[:start] + g.fill(results, page[start:end]) + page[end:]
		marked = true
	}
	if !marked {
		return fmt.Errorf("%s has no table to fill; put a line such as <!-- bench: echo --> and an empty one before each", path)
	}
	return os.WriteFile(path, []byte(page), 0o644)
}

// fill returns the table with the new figures. It keeps the old table's rows whose
// cases did not run.
func (g grid) fill(results report.Results, old string) string {
	var table strings.Builder
	table.WriteString("| " + g.corner + " |")
	for _, who := range g.contenders {
		table.WriteString(" " + headings[who] + " |")
	}
	table.WriteString("\n|" + strings.Repeat("---|", 1+len(g.contenders)) + "\n")
	for _, row := range g.rows {
		start := "| " + row.label + " |"
		ran := results[row.workload+"/pinned"] != nil || results[row.workload+"/unpinned"] != nil
		if !ran {
			oldRow := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(start) + `.*\n`)
			table.WriteString(oldRow.FindString(old))
			continue
		}
		table.WriteString(start)
		for _, who := range g.contenders {
			pinned := g.median(results, row, who, "pinned")
			unpinned := g.median(results, row, who, "unpinned")
			fmt.Fprintf(&table, " %s / %s |", pinned, unpinned)
		}
		table.WriteString("\n")
	}
	return table.String()
}

// median returns one figure of a cell, or a dash if it was not measured.
func (g grid) median(results report.Results, row group, who, place string) string {
	target := report.Target{Case: row.workload + "/" + place, Contender: who + row.suffix, Unit: row.unit, Against: g.against}
	values := results.Measured(target)
	if len(values) == 0 {
		return "-"
	}
	return report.Rounded(values.Median())
}
