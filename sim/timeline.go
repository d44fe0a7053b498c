package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/greenhub/greenhub/internal/sim/network"
)

// timelineVariable names a file for the timeline, as WithTimeline does.
const timelineVariable = "GREENHUB_TIMELINE"

// export writes the timeline, if one is wanted, and returns the run's error.
func (c *config) export(o outcome) error {
	if c.timeline == "" {
		return o.err
	}
	data, err := json.Marshal(timeline(o))
	if err == nil {
		err = os.WriteFile(c.timeline, data, 0o666)
	}
	if err != nil {
		return errors.Join(o.err, fmt.Errorf("sim: writing the timeline: %w", err))
	}
	return o.err
}

// mark is one entry in Chrome's trace event format, which Perfetto reads.
type mark struct {
	Phase    string            `json:"ph"`
	Name     string            `json:"name"`
	Category string            `json:"cat,omitempty"`
	Host     int               `json:"pid"`
	Lane     int               `json:"tid"`
	At       float64           `json:"ts"`            // in microseconds
	Duration float64           `json:"dur,omitempty"` // likewise
	Flow     int               `json:"id,omitempty"`
	Binding  string            `json:"bp,omitempty"`
	Args     map[string]string `json:"args,omitempty"`
}

// Each host's track has these lanes.
var lanes = [...]string{"faults", "messages", "events", "greenlets"}

const (
	faultLane = iota
	messageLane
	eventLane
	stepLane
)

// markDuration is how long an event is drawn, in microseconds. It is not zero, because
// Perfetto draws an arrow only between marks that have a length.
const markDuration = 0.001

// picture collects marks.
type picture struct {
	Marks []mark `json:"traceEvents"`
	hosts map[string]int
}

func timeline(o outcome) *picture {
	p := &picture{hosts: map[string]int{}}
	for i, e := range o.Events {
		switch {
		case e.From != "":
			sent := p.add(e.From, messageLane, e.At-e.Flight, "send "+e.what())
			arrived := p.add(e.Host, messageLane, e.At, e.what())
			sent.Phase = "s"
			arrived.Phase = "f"
			arrived.Binding = "e"
			for _, end := range []mark{sent, arrived} {
				end.Name = "message"
				end.Flow = i + 1
				end.Duration = 0
				p.Marks = append(p.Marks, end)
			}
		case e.Fault:
			p.add(e.Host, faultLane, e.At, e.Text)
		case e.Resumes:
			p.add(e.Host, stepLane, e.At, e.what())
		default:
			p.add(e.Host, eventLane, e.At, e.what())
		}
	}
	if last := len(o.AtFailure.Last) - 1; o.err != nil && last >= 0 {
		summary, _, _ := strings.Cut(o.err.Error(), "\n")
		p.add(network.MainHost, faultLane, o.AtFailure.Last[last].At, "FAILURE: "+summary)
	}
	return p
}

func (p *picture) add(host string, lane int, at time.Duration, name string) mark {
	id := p.track(host)
	m := mark{Phase: "X", Name: name, Category: lanes[lane], Host: id, Lane: id + lane, At: float64(at) / float64(time.Microsecond), Duration: markDuration}
	p.Marks = append(p.Marks, m)
	return m
}

// track returns the number of host's track. Its lanes are numbered upwards from that.
func (p *picture) track(host string) int {
	id, known := p.hosts[host]
	if !known {
		id = (len(p.hosts) + 1) * len(lanes)
		p.hosts[host] = id
		p.Marks = append(p.Marks, mark{Phase: "M", Name: "process_name", Host: id, Lane: id, Args: map[string]string{"name": host}})
		for lane, name := range lanes {
			p.Marks = append(p.Marks, mark{Phase: "M", Name: "thread_name", Host: id, Lane: id + lane, Args: map[string]string{"name": name}})
		}
	}
	return id
}
