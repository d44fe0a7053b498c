package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/report"
)

func TestPageTakesOnlyTheRowsThatRan(t *testing.T) {
	const (
		head = "Before.\n\n<!-- bench: micro -->\n\n| Against | Channel | Coroutine | Goroutine code in a patched hub |\n|---|---|---|---|\n"
		tail = "| Queue ping-pong: buffered channels | kept |\n\n| Another | table |\n"
	)
	path := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(path, []byte(head+"| A switch: channel ping-pong | stale |\n"+tail), 0o644); err != nil {
		t.Fatal(err)
	}
	table := new(report.Table)
	for who, cost := range map[string]float64{contender.Baseline: 200, channel: 300} {
		table.Add(who, report.Sample{Values: map[report.Unit]float64{report.CPUPerOp: cost}})
	}
	if err := updatePage(path, report.Results{"switch/unpinned": table}); err != nil {
		t.Fatal(err)
	}
	want := head + "| A switch: channel ping-pong | - / 1.50 | - / - | - / - |\n" + tail
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("got (%v)\n%s\nwant\n%s", err, got, want)
	}
}

func TestChartsNeedAllTheirCases(t *testing.T) {
	table := new(report.Table)
	table.Add(contender.Baseline, report.Sample{Values: map[report.Unit]float64{report.CPUPerOp: 1, report.P50: 1, report.P99: 1, report.P999: 1}})
	dir := t.TempDir()
	if err := saveCharts(dir, report.Results{"switch/unpinned": table, echoLatency.name() + "/unpinned": table}); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadDir(dir); len(got) != 1 || got[0].Name() != "latency-unpinned.svg" {
		t.Errorf("drew %v (%v), want only the latency", got, err)
	}
}

func TestPageWithNoTablesIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(path, []byte("| An unmarked | table |\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := updatePage(path, nil); err == nil || !strings.Contains(err.Error(), "no table") {
		t.Errorf("got %v, want a refusal", err)
	}
}
