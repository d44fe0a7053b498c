package main

import (
	"slices"

	"github.com/greenhub/greenhub/syncshim"
)

// history is how many messages a room keeps.
const history = 200

type message struct {
	ID   int    `json:"id"`
	Text string `json:"text"`
}

// room is used only by the greenlets of one hub.
type room struct {
	messages []message // oldest first; the IDs run up to lastID
	lastID   int
	closed   bool
	changed  syncshim.Event
}

func (r *room) post(text string) {
	r.lastID++
	r.messages = append(r.messages, message{r.lastID, text})
	r.messages = r.messages[max(0, len(r.messages)-history):]
	r.changed.Set()   // wakes all who wait now,
	r.changed.Clear() // and none who come later
}

// close ends every wait, now and later.
func (r *room) close() {
	r.closed = true
	r.changed.Set()
}

// after waits until there are messages newer than id, and returns them.
func (r *room) after(id int) ([]message, error) {
	if id > r.lastID {
		id = 0 // the client remembers an earlier run of the server
	}
	for id == r.lastID && !r.closed {
		if err := r.changed.Wait(); err != nil {
			return nil, err
		}
	}
	unseen := min(r.lastID-id, len(r.messages))
	return slices.Clone(r.messages[len(r.messages)-unseen:]), nil
}
