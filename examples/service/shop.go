package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"

	"github.com/greenhub/greenhub/cluster"
	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim/server"
)

// A shop is one hub's share of the service. Only that hub's greenlets touch it, so nothing in it has a lock.
type shop struct {
	config   config
	metrics  *metrics
	cache    cache
	watchers watchers

	// Set by open.
	hubs   *cluster.Cluster[*shop]
	store  store
	server *server.HTTP
}

type node = cluster.Node[*shop]

func newShop(c config, m *metrics) *shop {
	return &shop{config: c, metrics: m, watchers: watchers{}}
}

// open returns the shop's server.
func (s *shop) open(hubs *cluster.Cluster[*shop], store store) *server.HTTP {
	mux := http.NewServeMux()
	mux.Handle("GET /prices/{item}", endpoint(s.metrics, s.getPrice))
	mux.Handle("PUT /prices/{item}", endpoint(s.metrics, s.setPrice))
	mux.Handle("GET /prices/{item}/rivals", endpoint(s.metrics, s.compare))
	mux.HandleFunc("GET /changes", s.watch)

	s.hubs = hubs
	s.store = store
	s.server = &server.HTTP{Handler: mux, RequestTimeout: s.config.timeout, Limit: 1000}
	return s.server
}

func (s *shop) getPrice(r *http.Request) (price, error) {
	item, err := itemOf(r)
	if err != nil {
		return price{}, err
	}
	return s.cache.get(item, func() (p price, err error) {
		err = greenlet.Timeout(s.config.timeout, func() error { // a load runs outside the request's timeout
			p, err = s.store.load(item)
			return err
		})
		return p, err
	})
}

// setPrice answers once no hub has the old price, so that its client never sees that again.
func (s *shop) setPrice(r *http.Request) (price, error) {
	item, err := itemOf(r)
	if err != nil {
		return price{}, err
	}
	cents, err := centsOf(r)
	if err != nil {
		return price{}, err
	}
	saved, saveErr := s.store.save(item, cents)

	// A save that failed may still have taken effect, so the caches must forget the item even
	// then, and even if the request is out of time.
	err = greenlet.Shield(func() error {
		_, err := cluster.CallAll(s.hubs, func(n *node) (struct{}, error) {
			n.State.cache.forget(item)
			if saveErr == nil {
				n.State.watchers.tell(saved)
			}
			return struct{}{}, nil
		})
		return err
	})
	return saved, errors.Join(saveErr, err)
}

var validItem = regexp.MustCompile(`^[a-z0-9-]{1,64}$`)

func itemOf(r *http.Request) (string, error) {
	item := r.PathValue("item")
	if !validItem.MatchString(item) {
		return "", fmt.Errorf("%w: an item is up to 64 lower-case letters, digits and hyphens", errBadRequest)
	}
	return item, nil
}

func centsOf(r *http.Request) (int64, error) {
	var body struct{ Cents int64 }
	err := json.NewDecoder(io.LimitReader(r.Body, maxMessage)).Decode(&body)
	if err != nil || body.Cents <= 0 {
		return 0, fmt.Errorf(`%w: want a body such as {"cents":350}, with a positive number`, errBadRequest)
	}
	return body.Cents, nil
}
