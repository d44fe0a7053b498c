package main

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/chart"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// A figure is a chart yet to be filled with medians.
type figure struct {
	file, title, axis string
	against           string // whose values the others are divided by, if any
	groups            []group
}

// A group is a cluster of bars.
type group struct {
	label, workload string
	unit            report.Unit
	suffix          string // of the contenders' names
}

// charted lists the contenders that are drawn. The position fixes the colour.
var charted = []string{contender.Baseline, channel, coroutine, "patched-net", "gnet", "gevent", "bare-epoll", "patched", "fasthttp"}

func figures() []figure {
	const (
		cpu      = report.CPUPerOp
		relative = "times goroutines (lower is better)"
		silent   = "idle/conns=10000"
	)
	timed := echoLatency.name()
	return []figure{
		{"http", "Server CPU for an HTTP request", "times net/http (lower is better)", contender.Baseline, []group{
			{"GET", webGet.name(), cpu, ""}, {"GET, under wrk", wrk{}.name(), cpu, ""},
			{"JSON POST", webJSON.name(), cpu, ""}, {"GET over TLS", webTLS.name(), cpu, ""},
		}},
		{"echo", "Server CPU for a 64-byte echo", relative, contender.Baseline, []group{
			{"1 connection", smallEcho(1), cpu, ""}, {"100 connections", smallEcho(100), cpu, ""},
			{"1,000 connections", smallEcho(1000), cpu, ""}, {"10,000 connections", smallEcho(10_000), cpu, ""},
		}},
		{"latency", "Latency at 70% of the goroutine server's peak rate", relative, contender.Baseline, []group{
			{"p50", timed, report.P50, ""}, {"p99", timed, report.P99, ""}, {"p99.9", timed, report.P999, ""},
		}},
		{"micro", "CPU for one operation", relative, contender.Baseline, []group{
			{"switch", "switch", cpu, ""}, {"spawn and join", "spawn", cpu, ""}, {"queue", "queue", cpu, ""},
			{"100,000 timers", "timers", cpu, ""}, {"unfired timeout", "timeout", cpu, ""},
		}},
		{"memory", "Memory of an idle connection", "bytes (lower is better)", "", []group{
			{"plain server", silent, report.BytesPerOp, ""}, {"pooled buffers", silent, report.BytesPerOp, "-pooled"},
		}},
	}
}

// saveCharts writes an SVG file for each figure and placement whose cases all
// ran, so that a partial run replaces no chart with a part of it.
func saveCharts(dir string, results report.Results) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, f := range figures() {
		for _, p := range placements() {
			bars := f.fill(results, p.label)
			if len(bars.Series) == 0 || len(bars.Groups) < len(f.groups) {
				continue
			}
			if err := bars.Save(filepath.Join(dir, f.file+"-"+p.label+".svg")); err != nil {
				return err
			}
		}
	}
	return nil
}

// fill leaves out the groups and contenders that did not run.
func (f figure) fill(results report.Results, place string) chart.Bars {
	bars := chart.Bars{Title: f.title + ", " + place, Axis: f.axis}
	groups := slices.DeleteFunc(slices.Clone(f.groups), func(g group) bool { return results[g.workload+"/"+place] == nil })
	for _, g := range groups {
		bars.Groups = append(bars.Groups, g.label)
	}
	for colour, who := range charted {
		series := chart.Series{Name: who, Colour: colour}
		ran := false
		for _, g := range groups {
			values := results.Measured(report.Target{Case: g.workload + "/" + place, Contender: who + g.suffix, Unit: g.unit, Against: f.against})
			series.Values = append(series.Values, values.Median())
			ran = ran || len(values) > 0
		}
		if ran {
			bars.Series = append(bars.Series, series)
		}
	}
	return bars
}
