package simworld

import (
	"fmt"
	"time"

	"github.com/greenhub/greenhub/internal/core"
)

// Event is something that happens in a World.
type Event struct {
	Text   string
	Host   string        // where it happens
	From   string        // for a message, who sent it
	Flight time.Duration // and how long ago
	Fault  bool
}

func (w *World) noteFault(at *Host, format string, args ...any) {
	w.record(Event{Text: fmt.Sprintf(format, args...), Host: at.Name, Fault: true})
}

func (w *World) noteMessage(from, to *Host, sent time.Time, format string, args ...any) {
	w.record(Event{Text: fmt.Sprintf(format, args...), Host: to.Name, From: from.Name, Flight: core.CurrentHub().Now().Sub(sent)})
}

func (w *World) noteDisk(at *Host, text string) {
	w.record(Event{Text: at.Name + ": " + text, Host: at.Name})
}

// NoteFault records a fault that the caller has caused on h.
func (h *Host) NoteFault(text string) { h.world.noteFault(h, "%s: %s", h.Name, text) }
