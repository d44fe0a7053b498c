package main

import (
	"math"
	"time"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// latency sends requests at a fixed rate, 70% of the goroutine server's peak.
// The rate is the same for every server in a round, and the peak is measured
// anew before each, or a slow spell would turn 70% into overload. A server too
// slow for the rate builds a queue, so its figures grow with the length of a round.
type latency struct{ loaded }

var (
	echoLatency = latency{echo{conns: 100, size: small}}
	webLatency  = latency{webGet}
)

func (l latency) name() string        { return "latency/" + l.loaded.name() }
func (latency) compared() report.Unit { return report.P99 }

func (l latency) open(s *stage, who entrant) (sampler, error) {
	server, target, err := l.serve(s, who)
	if err != nil {
		return nil, err
	}
	clients, err := s.connect(server, target)
	if err != nil {
		return nil, err
	}
	if who.name == contender.Baseline {
		s.arrivals.peak = drive(server, clients, s.duration/2)
	} else if s.arrivals.peak == nil { // the baseline was not chosen, but still sets the rate
		if _, err := l.open(s, l.entrants()[0]); err != nil {
			return nil, err
		}
	}
	round := 0
	return func() (report.Sample, error) {
		rate, err := s.arrivals.rate(round)
		if err != nil {
			return report.Sample{}, err
		}
		round++
		var paced Paced
		sample, err := server.charge(func(tally *Tally) error {
			err := clients.Call("Pace", Pace{rate, s.duration}, &paced)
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

// arrivals sets the rate of each round, for whichever server asks first.
type arrivals struct {
	peak  sampler   // drives the baseline as fast as it will go
	rates []float64 // by round
}

func (a *arrivals) rate(round int) (float64, error) {
	if round == len(a.rates) {
		var peaks report.Series
		for range 3 {
			sample, err := a.peak()
			if err != nil {
				return 0, err
			}
			peaks = append(peaks, sample.Values[report.OpsPerSecond])
		}
		a.rates = append(a.rates, 0.7*peaks.Median())
	}
	return a.rates[round], nil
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

// Pace sends requests on schedule, and times each from when it was due.
func (w *Worker) Pace(pace Pace, paced *Paced) error {
	var sorted []time.Duration
	err := paced.Tally.generate(func() (_ int, err error) {
		sorted, err = w.clients.Pace(pace.Rate, pace.Duration)
		return len(sorted), err
	})
	if err != nil {
		return err
	}
	rank := func(share float64) time.Duration { return sorted[int(math.Ceil(share*float64(len(sorted))))-1] }
	paced.Percentiles = map[report.Unit]time.Duration{report.P50: rank(0.5), report.P99: rank(0.99), report.P999: rank(0.999)}
	return nil
}
