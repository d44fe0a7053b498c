package sim_test

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/greenhub/greenhub/sim"
)

func TestTimelineShowsHostsMessagesAndFaults(t *testing.T) {
	path := filepath.Join(t.TempDir(), "timeline.json")
	expect(t, sim.Run(1, func() error {
		db, _, _ := connected(t)
		db.Crash()
		return io.EOF
	}, sim.WithTimeline(path)), io.EOF)

	var file struct {
		TraceEvents []struct {
			Ph, Name string
			Pid, ID  int
			Ts       float64
			Args     struct{ Name string }
		}
	}
	data, err := os.ReadFile(path)
	expect(t, errors.Join(err, json.Unmarshal(data, &file)), nil)
	hosts, sent, shown := map[int]string{}, map[int]float64{}, map[string]bool{}
	for _, e := range file.TraceEvents {
		switch {
		case e.Name == "process_name":
			hosts[e.Pid] = e.Args.Name
		case e.Ph == "s":
			sent[e.ID] = e.Ts
		case e.Ph == "f":
			shown[hosts[e.Pid]+" gets a message"] = e.Ts-sent[e.ID] >= 1000 // the least latency
		default:
			shown[hosts[e.Pid]+": "+e.Name] = true
		}
	}
	for _, want := range []string{"db gets a message", "main gets a message", "db: crash db", "main: FAILURE: EOF"} {
		if !shown[want] {
			t.Errorf("the timeline lacks %q: %v", want, shown)
		}
	}
}
