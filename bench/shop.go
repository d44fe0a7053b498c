package main

import (
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/contender/site"
	"github.com/greenhub/greenhub/bench/internal/load"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// These name the patched builds of contender/shop.
const (
	oneHub    = "one-hub"
	everyCore = "every-core"
)

// shop is webJSON for a whole service. Every order is new, so each looks in the
// cache, calls Redis and is stored. Redis runs on the load's core, and is not charged.
type shop struct{}

func (shop) name() string          { return fmt.Sprintf("service/conns=%d", webConns) }
func (shop) compared() report.Unit { return report.CPUPerOp }

func (shop) entrants() []entrant {
	return []entrant{
		{name: contender.Baseline, program: "shop", args: []string{"goroutines"}, needs: redisServer},
		{name: oneHub, program: "shop-patched", args: []string{oneHub}, needs: redisServer},
		{name: everyCore, program: "shop-patched", args: []string{everyCore}, needs: redisServer},
		{name: "gevent", program: "gevent-redis", script: "contender/gevent/shop.py", needs: redisServer},
	}
}

func (shop) open(s *stage, who entrant) (sampler, error) {
	if s.redis == nil {
		if err := s.stockRedis(); err != nil {
			return nil, err
		}
	}
	server, err := s.serve(who, "-redis", s.redis.address)
	if err != nil {
		return nil, err
	}
	exchange := pricing
	exchange.Reply = `{"id":"` + load.Stamp + `","customer":"corner shop","cents":1325}` + "\n"
	clients, err := s.connect(server, load.Target{Conns: s.conns(webConns), HTTP: &exchange})
	if err != nil {
		return nil, err
	}
	return drive(server, clients, 2*s.duration), nil // so that gevent too answers each client many times
}

// stockRedis starts the Redis that the shops share, and stores the discount that
// only it knows.
func (s *stage) stockRedis() (err error) {
	s.redis, err = s.serveRedis(s.load)
	if err != nil {
		return err
	}
	db := redis.NewClient(&redis.Options{Addr: s.redis.address})
	defer db.Close()
	return db.Set(s.ctx, site.DiscountKey("corner shop"), 125, 0).Err()
}
