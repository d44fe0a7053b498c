package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/monkey"
)

// A poll is touched only by the greenlets of one hub, so it has no lock.
type poll struct {
	checker  string
	client   http.Client
	voted    map[string]bool
	totals   map[string]int
	watchers broadcast
}

func newPoll(checker string) *poll {
	return &poll{
		checker: checker,
		client:  http.Client{Transport: monkey.Transport(nil)}, // its calls park only the caller
		voted:   map[string]bool{},
		totals:  map[string]int{},
	}
}

func (p *poll) show(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(p.totals) // it fails only if the client has gone
}

func (p *poll) vote(w http.ResponseWriter, r *http.Request) {
	var ballot struct{ Voter, Choice string }
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<10)).Decode(&ballot)
	if err != nil || ballot.Voter == "" || ballot.Choice == "" {
		refuse(w, http.StatusBadRequest, "send JSON with a voter and a choice")
		return
	}
	switch approved, err := p.approves(r.Context(), ballot.Voter); {
	case err != nil:
		slog.Warn("no answer from the checker", "error", err)
		refuse(w, http.StatusBadGateway, "the voter could not be checked")
	case !approved:
		refuse(w, http.StatusForbidden, "this voter may not vote")
	// Others ran during the check, so look only now. Nothing switches from here to the count.
	case p.voted[ballot.Voter]:
		refuse(w, http.StatusConflict, "this voter has voted")
	default:
		p.voted[ballot.Voter] = true
		p.totals[ballot.Choice]++
		p.watchers.send(p.totals)
		p.show(w, r)
	}
}

// refuse leaves a request that has run out of time to the server, which answers 503.
func refuse(w http.ResponseWriter, status int, reason string) {
	if greenlet.Cancelled() == nil {
		http.Error(w, reason, status)
	}
}

func (p *poll) approves(ctx context.Context, voter string) (bool, error) {
	if p.checker == "" {
		return true, nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.checker+"?voter="+url.QueryEscape(voter), nil)
	if err != nil {
		return false, err
	}
	response, err := p.client.Do(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK, nil
}
