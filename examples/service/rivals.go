package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/greenhub/greenhub/greenlet"
)

// rivalsClient is shared by the hubs, as an http.Client may be.
var rivalsClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100, IdleConnTimeout: time.Minute}}

// compare asks every rival at once. One that fails, or has not answered in time, is null in the result.
func (s *shop) compare(r *http.Request) (map[string]*price, error) {
	item, err := itemOf(r)
	if err != nil {
		return nil, err
	}
	offers := map[string]*price{} // shared by the greenlets, with no lock
	_, err = greenlet.MoveOnAfter(s.config.timeout/2, func() error {
		return greenlet.Scope(func(group *greenlet.Group) error {
			for _, rival := range s.config.rivals {
				offers[rival.Redacted()] = nil
				group.Spawn(func() error {
					offer, err := ask(rival, item)
					if err != nil {
						slog.Warn("no offer", "rival", rival.Redacted(), "error", err)
					}
					offers[rival.Redacted()] = offer
					return nil // or the scope would kill the others
				})
			}
			return nil
		})
	})
	return offers, err
}

func ask(rival *url.URL, item string) (*price, error) {
	address := rival.JoinPath("prices", item).String()
	request, err := http.NewRequestWithContext(greenlet.Context(), http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := rivalsClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the answer is %s", response.Status)
	}
	var offer price
	if err := json.NewDecoder(io.LimitReader(response.Body, maxMessage)).Decode(&offer); err != nil {
		return nil, err
	}
	return &offer, nil
}
