package main

import (
	"fmt"
	"math"
	"time"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// latency sends every server requests at one fixed rate, 70% of the goroutine
// server's peak. A server too slow for that rate builds a queue, so its figures
// grow with the length of a round.
type latency struct{ echo }

func (l latency) name() string        { return fmt.Sprintf("latency/conns=%d", l.conns) }
func (latency) compared() report.Unit { return report.P99 }

func (l latency) open(s *stage, who entrant) (sampler, error) {
	server, err := s.serve(who)
	if err != nil {
		return nil, err
	}
	clients, err := l.connect(s, server)
	if err != nil {
		return nil, err
	}
	if who.name == contender.Baseline {
		peak, err := peakRate(driveEcho(server, clients, s.duration))
		if err != nil {
			return nil, err
		}
		s.rate = 0.7 * peak
	}
	return func() (report.Sample, error) {
		var paced Paced
		sample, err := server.charge(func(tally *Tally) error {
			err := clients.Call("PaceEcho", Pace{s.rate, s.duration}, &paced)
			*tally = paced.Tally
			return err
		})
		if err != nil {
			return sample, err
		}
		for unit, d := range paced.Percentiles {
			sample.Values[unit] = float64(d) / float64(time.Microsecond)
		}
		return sample, nil
	}, nil
}

func peakRate(flatOut sampler) (float64, error) {
	var rates report.Series
	for range 7 {
		sample, err := flatOut()
		if err != nil {
			return 0, err
		}
		rates = append(rates, sample.Values[report.OpsPerSecond])
	}
	return rates.Median(), nil
}

// A Pace is a number of requests a second, and how long to keep it up.
type Pace struct {
	Rate     float64
	Duration time.Duration
}

// Paced is the outcome of a Pace.
type Paced struct {
	Tally       Tally
	Percentiles map[report.Unit]time.Duration
}

// PaceEcho sends requests on schedule, and times each from when it was due.
func (w *Worker) PaceEcho(pace Pace, paced *Paced) error {
	start := time.Now()
	sorted, err := w.clients.Pace(pace.Rate, pace.Duration)
	if err != nil {
		return err
	}
	rank := func(share float64) time.Duration { return sorted[int(math.Ceil(share*float64(len(sorted))))-1] }
	paced.Tally = Tally{Ops: len(sorted), Wall: time.Since(start)}
	paced.Percentiles = map[report.Unit]time.Duration{report.P50: rank(0.5), report.P99: rank(0.99), report.P999: rank(0.999)}
	return nil
}
