package network

import (
	"fmt"
	"hash/crc32"
	"time"

	"github.com/greenhub/greenhub/internal/sim/disk"
)

// Event is something that happens in a World.
type Event struct {
	Text  string // for a datagram, what became of it; for a stream's segment, empty
	Host  string // where it happens
	Fault bool
	// EndsLife marks a crash or a kill, and PowerCut only a crash.
	EndsLife, PowerCut bool
	Log                bool // it is a line of the program's
	// Disk marks an event of a disk, whose other fields disk.Event explains.
	Disk, Loss, StrictOnly bool
	Message
}

// Message is the part of an Event that is zero unless something arrives. Most are never
// looked at, so they are not put into words until then.
type Message struct {
	From, Kind       string
	Flight           time.Duration // since it was sent
	FromPort, ToPort uint16
	Sum              uint32
	Size             int
}

// Describe returns e in words.
func (e Event) Describe() string {
	if e.Log {
		return e.Host + " logs: " + e.Text
	}
	if e.From == "" {
		return e.Text
	}
	text := fmt.Sprintf("%s:%d to %s:%d: %s, %d bytes, sum %08x", e.From, e.FromPort, e.Host, e.ToPort, e.Kind, e.Size, e.Sum)
	if e.Text != "" {
		text += ", " + e.Text
	}
	return text
}

func (w *World) noteFault(at *Host, format string, args ...any) {
	w.record(Event{Text: fmt.Sprintf(format, args...), Host: at.Name, Fault: true})
}

func (w *World) noteCrash(h *Host) {
	w.record(Event{Text: "crash " + h.Name, Host: h.Name, Fault: true, EndsLife: true, PowerCut: true})
}

func (w *World) noteKill(h *Host) {
	w.record(Event{Text: "kill " + h.Name, Host: h.Name, Fault: true, EndsLife: true})
}

func (w *World) noteMessage(to *Host, m Message, payload []byte, fate string) {
	m.Size = len(payload)
	m.Sum = crc32.ChecksumIEEE(payload)
	w.record(Event{Text: fate, Host: to.Name, Message: m})
}

func (w *World) noteDisk(at *Host, e disk.Event) {
	w.record(Event{Text: at.Name + ": " + e.Text, Host: at.Name, Disk: true, Loss: e.Loss, StrictOnly: e.StrictOnly})
}

// NoteLog records a line that a program on h has written.
func (h *Host) NoteLog(line string) { h.world.record(Event{Text: line, Host: h.Name, Log: true}) }

// SilenceHosts keeps the lines of every host but main from the real output. They are still events.
func (w *World) SilenceHosts() { w.silent = true }

// Prints reports whether h's lines reach the real output.
func (h *Host) Prints() bool { return !h.world.silent || h.Name == MainHost }

// NoteFault records a fault that the caller has caused on h.
func (h *Host) NoteFault(text string) { h.world.noteFault(h, "%s: %s", h.Name, text) }
