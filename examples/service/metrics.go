package main

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/greenhub/greenhub/hub"
)

// metrics is shared by the hubs. Prometheus's types are safe for that, and never wait.
type metrics struct {
	registry *prometheus.Registry
	requests *prometheus.HistogramVec
}

func newMetrics() *metrics {
	requests := prometheus.HistogramOpts{Name: "http_request_duration_seconds", Help: "Time in the API's handlers."}
	m := &metrics{prometheus.NewRegistry(), prometheus.NewHistogramVec(requests, []string{"route", "status"})}
	m.registry.MustRegister(m.requests, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) observe(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
}

// addHub adds the counters of the caller's hub. They can be read from outside, even during a stall.
func (m *metrics) addHub(index int) {
	h := hub.Current()
	labels := prometheus.Labels{"hub": strconv.Itoa(index)}
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		send := func(kind prometheus.ValueType, name, help string, value float64) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc("greenhub_"+name, help, nil, labels), kind, value)
		}
		const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
		stats := h.Stats()
		stalled := 0.0
		if stats.Stalled {
			stalled = 1
		}
		send(counter, "switches_total", "Times that a greenlet was started or resumed.", float64(stats.Switches))
		send(counter, "stalls_total", "Stalls that the monitor found.", float64(stats.Stalls))
		send(gauge, "stalled", "1 while a stall is going on.", stalled)
		send(gauge, "greenlets", "Greenlets alive.", float64(stats.Greenlets))
		send(gauge, "timers", "Timers armed.", float64(stats.Timers))
		send(gauge, "descriptors", "Descriptors in the hub's poller.", float64(stats.Descriptors))
		send(gauge, "offloads", "Calls of hub.Offload running.", float64(stats.Offloads))
		send(gauge, "ready_delay_seconds", "The latest sampled wait in the ready queue.", stats.ReadyDelay.Seconds())
		send(gauge, "ready_delay_max_seconds", "The worst such wait.", stats.MaxReadyDelay.Seconds())
		send(gauge, "loop_lag_seconds", "How late the hub noticed its last timer.", stats.LoopLag.Seconds())
		send(gauge, "loop_lag_max_seconds", "The worst such lag.", stats.MaxLoopLag.Seconds())
	}))
}
