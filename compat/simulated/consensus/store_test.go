//go:build patched

package consensus

import (
	"encoding/json"
	"errors"
	"os"

	"github.com/hashicorp/raft"
)

// store is a node's log and votes. Raft ships only a store in memory, so this one
// syncs each change to a file first, and reads that back after a crash.
type store struct {
	*raft.InmemStore
	journal *os.File
}

// change is one record of the journal.
type change struct {
	Logs   []*raft.Log `json:",omitempty"`
	Delete *[2]uint64  `json:",omitempty"`
	Key    []byte      `json:",omitempty"`
	Value  []byte      `json:",omitempty"`
	Number *uint64     `json:",omitempty"`
}

func openStore(path string) (*store, error) {
	journal, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	s := &store{raft.NewInmemStore(), journal}
	for records := json.NewDecoder(journal); ; {
		var c change
		if whole := records.InputOffset(); records.Decode(&c) != nil { // the last may be torn
			return s, errors.Join(journal.Truncate(whole), journal.Sync())
		}
		if err := s.apply(c); err != nil {
			return nil, err
		}
	}
}

func (s *store) apply(c change) error {
	switch {
	case c.Delete != nil:
		return s.InmemStore.DeleteRange(c.Delete[0], c.Delete[1])
	case c.Number != nil:
		return s.InmemStore.SetUint64(c.Key, *c.Number)
	case c.Key != nil:
		return s.InmemStore.Set(c.Key, c.Value)
	}
	return s.InmemStore.StoreLogs(c.Logs)
}

func (s *store) commit(c change) error {
	if err := errors.Join(json.NewEncoder(s.journal).Encode(c), s.journal.Sync()); err != nil {
		return err
	}
	return s.apply(c)
}

func (s *store) StoreLog(log *raft.Log) error     { return s.StoreLogs([]*raft.Log{log}) }
func (s *store) StoreLogs(logs []*raft.Log) error { return s.commit(change{Logs: logs}) }
func (s *store) Set(key, value []byte) error      { return s.commit(change{Key: key, Value: value}) }

func (s *store) SetUint64(key []byte, n uint64) error { return s.commit(change{Key: key, Number: &n}) }

func (s *store) DeleteRange(first, last uint64) error {
	return s.commit(change{Delete: &[2]uint64{first, last}})
}

// snapshotStore adds a sync that raft's lacks. That syncs a snapshot's files and its
// parent directory, but not the directory that names the files, so by POSIX's rules
// a crash can empty a snapshot after the log that it replaces has been dropped.
type snapshotStore struct{ *raft.FileSnapshotStore }

func (s snapshotStore) Create(version raft.SnapshotVersion, index, term uint64, members raft.Configuration, since uint64, transport raft.Transport) (raft.SnapshotSink, error) {
	sink, err := s.FileSnapshotStore.Create(version, index, term, members, since, transport)
	if err != nil {
		return nil, err
	}
	return sink, syncDirectory("/snapshots/" + sink.ID() + ".tmp")
}

func syncDirectory(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
