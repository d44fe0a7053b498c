package main

import (
	"encoding/binary"
	"fmt"
)

// A pattern is the content of one direction of one connection. Every byte
// follows from the key and its offset, so a byte that is lost, repeated or
// delivered to another connection is a wrong byte.
type pattern struct {
	key    uint64
	offset int // how many bytes have passed
}

// word returns the eight bytes that include offset. It is SplitMix64.
func (p *pattern) word(offset int) uint64 {
	x := p.key + uint64(offset/8)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// peek returns the next n bytes, and leaves the offset alone.
func (p *pattern) peek(n int) []byte {
	skip := p.offset % 8
	words := make([]byte, 0, skip+n+7)
	for len(words) < skip+n {
		words = binary.LittleEndian.AppendUint64(words, p.word(p.offset+len(words)))
	}
	return words[skip : skip+n]
}

// verify checks that got comes next, and moves past it.
func (p *pattern) verify(got []byte) error {
	for len(got) > 0 {
		word := p.word(p.offset)
		if p.offset%8 == 0 && len(got) >= 8 && binary.LittleEndian.Uint64(got) == word {
			got = got[8:]
			p.offset = p.offset + 8
			continue
		}
		if want := byte(word >> (p.offset % 8 * 8)); got[0] != want {
			return fmt.Errorf("wrong byte at offset %d: got %#02x, want %#02x", p.offset, got[0], want)
		}
		got = got[1:]
		p.offset = p.offset + 1
	}
	return nil
}
