package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// slack is how many outdated records the log may hold, beyond one for each key.
const slack = 8

// store is a map whose every change is on disk before put returns.
type store struct {
	dir string
	// forgetful leaves out the sync that is easiest to forget. Every byte is still
	// synced, but the compacted log's name is not.
	forgetful bool

	mu      sync.Mutex
	values  map[string][]byte
	log     *os.File // nil after a failure, which may have left half a record at its end
	records int
}

type record struct{ Key, Value []byte }

// encode returns r as a line that begins with its checksum.
func (r record) encode() []byte {
	text, _ := json.Marshal(r) // it holds only bytes
	return fmt.Appendf(nil, "%08x %s\n", crc32.ChecksumIEEE(text), text)
}

func (s *store) path() string { return filepath.Join(s.dir, "log") }

// open replays the log, as far as the first record that a crash has torn.
func (s *store) open() error {
	data, err := os.ReadFile(s.path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.values = map[string][]byte{}
	for line := range bytes.Lines(data) {
		var r record
		_, text, _ := bytes.Cut(line, []byte(" "))
		err := json.Unmarshal(text, &r)
		torn := err != nil || !bytes.Equal(r.encode(), line)
		if torn {
			break
		}
		s.values[string(r.Key)] = r.Value
	}
	return errors.Join(s.compact(), syncDirectory(s.dir))
}

func (s *store) get(key string) (value []byte, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	value, found = s.values[key]
	return value, found
}

func (s *store) put(key string, value []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log == nil || s.records > 2*len(s.values)+slack {
		if err := s.compact(); err != nil {
			return err
		}
	}
	if err := writeAndSync(s.log, record{[]byte(key), value}.encode()); err != nil {
		s.closeLog()
		return err
	}
	s.values[key] = value
	s.records++
	return nil
}

// compact replaces the log with one that has a record for each key.
func (s *store) compact() error {
	s.closeLog()
	var data []byte
	for key, value := range s.values {
		data = append(data, record{[]byte(key), value}.encode()...)
	}
	next, err := os.Create(s.path() + ".next")
	if err != nil {
		return err
	}
	err = writeAndSync(next, data)
	if err == nil {
		err = os.Rename(next.Name(), s.path())
	}
	if err == nil && !s.forgetful {
		err = syncDirectory(s.dir)
	}
	if err != nil {
		return errors.Join(err, next.Close())
	}
	s.log = next
	s.records = len(s.values)
	return nil
}

func (s *store) closeLog() {
	if s.log != nil {
		_ = s.log.Close() // all that counts was synced
		s.log = nil
	}
}

func writeAndSync(file *os.File, data []byte) error {
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.Sync()
}

func syncDirectory(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
