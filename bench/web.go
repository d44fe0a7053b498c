package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/contender/site"
	"github.com/greenhub/greenhub/bench/internal/cert"
	"github.com/greenhub/greenhub/bench/internal/load"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// web keeps one HTTP request in flight on each of 100 connections. An
// operation is one request; the first round also pays for the connections.
type web struct {
	kind     string
	exchange load.Exchange
	tls      bool
	http2    bool
	churn    bool // each request has a connection of its own
}

const webConns = 100

var (
	greeting = load.Exchange{Method: "GET", ReplyType: site.TextType, Reply: site.Greeting}
	pricing  = load.Exchange{
		Method: "POST", BodyType: site.JSONType, ReplyType: site.JSONType,
		Body: `{"id":"` + load.Stamp + `","customer":"corner shop","items":[` +
			`{"name":"tea","count":2,"cents":350},{"name":"rye bread","count":1,"cents":420},{"name":"apple","count":6,"cents":55}]}`,
		Reply: `{"id":"` + load.Stamp + `","customer":"corner shop","cents":1450}`,
	}

	webGet   = web{kind: "get", exchange: greeting}
	webJSON  = web{kind: "json", exchange: pricing}
	webTLS   = web{kind: "tls", exchange: greeting, tls: true}
	webChurn = web{kind: "churn", exchange: greeting, churn: true}
	web2Get  = web{kind: "h2-get", exchange: greeting, tls: true, http2: true}
	web2JSON = web{kind: "h2-json", exchange: pricing, tls: true, http2: true}
)

func (w web) name() string        { return fmt.Sprintf("http/%s/conns=%d", w.kind, webConns) }
func (web) compared() report.Unit { return report.CPUPerOp }

func (w web) entrants() []entrant {
	all := []entrant{
		{name: contender.Baseline, program: "serve", args: []string{"http-goroutines"}},
		{name: "channel-baton", program: "serve", args: []string{"http-channel-baton"}},
		{name: "coroutine-baton", program: "serve", args: []string{"http-coroutine-baton"}},
		{name: "patched-net", program: "ported", args: []string{"http-goroutines"}},
		{name: "patched-shim", program: "patched", args: []string{"http-channel-baton"}},
		{name: "fasthttp", program: "fasthttp"},
		{name: "gevent", program: "gevent", script: "contender/gevent/web.py"},
	}
	if w.http2 { // which the peers do not speak
		return only(all, contender.Baseline, channel, coroutine, "patched-net", "patched-shim")
	}
	return all
}

func (w web) open(s *stage, who entrant) (sampler, error) { return saturate(s, w, who) }

func (w web) serve(s *stage, who entrant) (_ *server, target load.Target, err error) {
	target = load.Target{Conns: s.conns(webConns), HTTP: &w.exchange, HTTP2: w.http2, Churn: w.churn}
	var args []string
	if w.tls {
		target.TLS, err = cert.New()
		if err != nil {
			return nil, target, err
		}
		args = []string{"-tls", filepath.Join(s.programs.dir, who.name+".pem")}
		if err := os.WriteFile(args[1], target.TLS, 0o600); err != nil {
			return nil, target, err
		}
	}
	server, err := s.serve(who, args...)
	return server, target, err
}
